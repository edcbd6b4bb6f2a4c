#include "bench/results/result_list.h"

#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

param_set tunable_params(void)
{
    param_set set = 0;
    for (int id = 0; id < PARAM_COUNT; id++)
        if (params[id].flags & PARAM_TUNABLE)
            set |= PARAM_BIT(id);
    return set;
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

const char *describe_values(const char *const values[PARAM_COUNT], param_set set)
{
    struct text text = {0};
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (set & PARAM_BIT(id) && *values[id]) {
            text_separate(&text, " ");
            text_printf(&text, "%s=%s", params[id].name, values[id]);
        }
    }
    const char *description = intern(text_string(&text));
    text_free(&text);
    return description;
}

void result_list_add(struct result_list *selection, const struct result *result)
{
    *APPEND(selection->items, selection->count) = result;
}

void result_list_free(struct result_list *selection)
{
    free(selection->items);
    *selection = (struct result_list){0};
}

param_set varying_params(const struct result_list *selection)
{
    param_set set = 0;
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *seen = NULL;
        for (size_t i = 0; i < selection->count; i++) {
            const char *value = selection->items[i]->values[id];
            if (!*value && !empty_is_a_value(id))
                continue;
            if (seen && seen != value)
                set |= PARAM_BIT(id);
            seen = value;
        }
    }
    return set;
}

void result_list_values(const struct result_list *selection, enum param_id id,
                        struct strings *values)
{
    struct groups groups = group_by(selection, PARAM_BIT(id));
    for (size_t i = 0; i < groups.count; i++)
        strings_add(values, shown_value(groups.items[i].items[0]->values[id]));
    groups_free(&groups);
}

struct groups group_by(const struct result_list *selection, param_set set)
{
    struct groups groups = {0};
    struct map indexes = {0};
    struct text key = {0};
    for (size_t i = 0; i < selection->count; i++) {
        const struct result *result = selection->items[i];
        text_clear(&key);
        for (int id = 0; id < PARAM_COUNT; id++) {
            if (set & PARAM_BIT(id)) {
                text_add(&key, result->values[id]);
                text_add(&key, "\x1f");
            }
        }
        size_t index = map_add(&indexes, text_string(&key), groups.count);
        result_list_add(index < groups.count ? &groups.items[index]
                                             : APPEND(groups.items, groups.count),
                        result);
    }
    text_free(&key);
    map_free(&indexes);
    return groups;
}

void groups_free(struct groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        result_list_free(&groups->items[i]);
    free(groups->items);
    *groups = (struct groups){0};
}
