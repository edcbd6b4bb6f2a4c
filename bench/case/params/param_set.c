#include "bench/case/params/param_set.h"

#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include <stdlib.h>

struct param_set param_set_of(const int *ids)
{
    struct param_set set = {0};
    for (; *ids >= 0; ids++)
        set.has[*ids] = true;
    return set;
}

struct param_set all_params(void)
{
    return params_with(work_params(), tunable_params());
}

struct param_set tunable_params(void)
{
    struct param_set set;
    for (int id = 0; id < PARAM_COUNT; id++)
        set.has[id] = params[id].flags & PARAM_TUNABLE;
    return set;
}

struct param_set work_params(void)
{
    struct param_set set;
    for (int id = 0; id < PARAM_COUNT; id++)
        set.has[id] = !(params[id].flags & PARAM_TUNABLE);
    return set;
}

bool is_changed(const char *const values[PARAM_COUNT], enum param_id id)
{
    return *values[id] && !equal(values[id], params[id].default_value);
}

struct param_set changed_params(const char *const values[PARAM_COUNT])
{
    struct param_set set;
    for (int id = 0; id < PARAM_COUNT; id++)
        set.has[id] = is_changed(values, id);
    return set;
}

bool sets_striping(const char *const values[PARAM_COUNT])
{
    return is_changed(values, PARAM_STRIPE_COUNT) || is_changed(values, PARAM_STRIPE_SIZE) ||
           is_changed(values, PARAM_SETSTRIPE);
}

bool arrays_differ_in(const char *const values[PARAM_COUNT], enum param_id id)
{
    /* The others are also empty where they do not apply. */
    struct param_set always = PARAM_SET(PARAM_SHAPE, PARAM_DTYPE, PARAM_DECOMP, PARAM_FILTER);
    return !*values[id] && *values[PARAM_WORKLOAD] && always.has[id];
}

bool names_input_file(const char *const values[PARAM_COUNT], enum param_id id)
{
    return *values[id] && (id == PARAM_WORKLOAD || param_map(id, values[id]));
}

/* `leaders` has, for each case, the first case of the group within which it is compared. */
static bool differs(const char *const *const *cases, const size_t *leaders, size_t count,
                    enum param_id id)
{
    const char **seen = xcalloc(count, sizeof *seen);
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        const char *value = cases[i][id], **before = &seen[leaders ? leaders[i] : 0];
        if (*value || empty_is_a_value(id) || id == PARAM_WORKLOAD ||
            (leaders && arrays_differ_in(cases[i], id))) {
            found = *before && *before != value;
            *before = value;
        }
    }
    free(seen);
    return found;
}

struct param_set params_differing(const char *const *const *cases, size_t count)
{
    struct map workloads = {0};
    size_t *leaders = xcalloc(count, sizeof *leaders), plain;
    for (size_t i = 0; i < count; i++)
        leaders[i] = map_add(&workloads, cases[i][PARAM_WORKLOAD], i);
    bool grouped = !map_find(&workloads, "", &plain);
    struct param_set set, own = PARAM_SET(PARAM_WORKLOAD, PARAM_KERNEL, PARAM_TARGET, PARAM_LABEL);
    for (int id = 0; id < PARAM_COUNT; id++) {
        bool follows = grouped && !own.has[id] && !(params[id].flags & PARAM_LAUNCH);
        set.has[id] = differs(cases, follows ? leaders : NULL, count, id);
    }
    free(leaders);
    map_free(&workloads);
    return set;
}

struct param_set params_with(struct param_set set, struct param_set more)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        set.has[id] |= more.has[id];
    return set;
}

struct param_set params_without(struct param_set set, struct param_set fewer)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        set.has[id] &= !fewer.has[id];
    return set;
}

struct param_set params_common(struct param_set a, struct param_set b)
{
    return params_without(a, params_without(a, b));
}

int choose_param(const char *name, struct problem *problem)
{
    const char *names[PARAM_COUNT + 1] = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        names[id] = params[id].name;
    return choose("parameter", name, names, problem);
}

const char *shown_value(const char *value)
{
    return *value ? value : "(none)";
}

const char *describe_values(const char *const values[PARAM_COUNT], struct param_set set)
{
    struct text text = {0};
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (set.has[id] && *values[id]) {
            text_separate(&text, " ");
            text_printf(&text, "%s=%s", params[id].name, values[id]);
        }
    }
    return intern_text(&text);
}

const char *values_key(const char *const values[PARAM_COUNT], struct param_set set,
                       struct text *key)
{
    text_clear(key);
    for (int id = 0; id < PARAM_COUNT; id++) {
        /* Most values are the default, and a large run makes very many keys. */
        if (!set.has[id] || (*values[id] == *params[id].default_value &&
                             (!*values[id] || equal(values[id], params[id].default_value))))
            continue;
        text_add_bytes(key, (const char[]){'\x1f', (char)(id + 1)}, 2);
        if (*values[id])
            text_add(key, values[id]);
    }
    text_add(key, "\x1e");
    return text_string(key);
}
