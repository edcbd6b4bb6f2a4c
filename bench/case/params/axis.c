#include "bench/case/params/axis.h"

#include "bench/case/params/mapping.h"
#include "kernels/base/map.h"

#include <string.h>

int axis_parse(const char *name, struct case_axis *axis, struct problem *problem)
{
    const char *dot = strchr(name, '.');
    int id = choose_param(intern_format("%.*s", (int)strcspn(name, "."), name), problem);
    if (id < 0)
        return -1;
    if (dot && !(params[id].flags & PARAM_MAPPING))
        return FAIL(problem, "%s has no keys: only a mapping has, as in hints.cb_nodes",
                    params[id].name);
    if (dot && !dot[1])
        return FAIL(problem, "'%s' needs a key after the dot", name);
    *axis = (struct case_axis){id, dot ? intern(dot + 1) : NULL};
    return 0;
}

static int add_axis(struct axes *axes, const char *name, struct problem *problem)
{
    struct case_axis axis;
    if (axis_parse(name, &axis, problem))
        return -1;
    for (const struct case_axis *known = axes->items; known < axes->items + axes->count; known++)
        if (known->param == axis.param && (!known->key || !axis.key || known->key == axis.key))
            return FAIL(problem, "%s is named twice", axis_name(axis.key ? axis : *known));
    if (axes->count == MOST_AXES)
        return FAIL(problem, "name at most %d axes", MOST_AXES);
    axes->items[axes->count++] = axis;
    return 0;
}

int axes_parse(const char *names, struct axes *axes, struct problem *problem)
{
    struct strings list = {0};
    strings_split(&list, names, ',');
    int result = 0;
    for (size_t i = 0; !result && i < list.count; i++)
        result = add_axis(axes, trim(list.items[i]), problem);
    strings_free(&list);
    return result;
}

int axis_parse_value(struct case_axis axis, const char *text, const char **value,
                     struct problem *problem)
{
    bool no_entries = params[axis.param].flags & PARAM_MAPPING && !axis.key &&
                      (equal(text, "none") || equal(text, "{}"));
    bool empty = !*text || no_entries || equal(text, shown_value("")) || equal(text, OWN_VALUES);
    if (!empty && !axis.key)
        return param_canonical(axis.param, text, value, problem);
    *value = intern(empty ? "" : text);
    return 0;
}

const char *axis_name(struct case_axis axis)
{
    return intern_format("%s%s%s", params[axis.param].name, axis.key ? "." : "",
                         axis.key ? axis.key : "");
}

const char *axes_name(const struct axes *axes)
{
    struct text names = {0};
    for (size_t i = 0; i < axes->count; i++)
        text_printf(&names, "%s%s", i ? "," : "", axis_name(axes->items[i]));
    return intern_text(&names);
}

const char *axis_value(struct case_axis axis, const char *const values[PARAM_COUNT])
{
    const char *value = axis.key ? mapping_find(values[axis.param], axis.key) : values[axis.param];
    return value ? value : intern("");
}

const char *axis_shown(struct case_axis axis, const char *const values[PARAM_COUNT])
{
    return arrays_differ_in(values, axis.param) ? OWN_VALUES
                                                : shown_value(axis_value(axis, values));
}

const char *value_apart_from(struct case_axis axis, const char *value)
{
    struct strings entries = {0};
    struct text rest = {0};
    if (axis.key)
        mapping_entries(value, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        char *key = entries.items[i], *sign = strchr(key, '=');
        if (sign)
            *sign = '\0';
        if (!equal(key, axis.key))
            mapping_add(&rest, key, sign ? sign + 1 : "");
    }
    strings_free(&entries);
    return intern_text(&rest);
}

const char *value_with(struct case_axis axis, const char *rest, const char *value)
{
    struct text whole = {0};
    text_add(&whole, axis.key ? rest : value);
    if (axis.key && *value)
        mapping_add(&whole, axis.key, value);
    return intern_text(&whole);
}

const char *describe_combination(const struct axes *axes, const char *const values[PARAM_COUNT])
{
    struct text text = {0};
    for (size_t i = 0; i < axes->count; i++) {
        const char *value = axis_value(axes->items[i], values);
        if (*value || empty_is_a_value(axes->items[i].param) || axes->count == 1 ||
            arrays_differ_in(values, axes->items[i].param)) {
            text_separate(&text, " ");
            text_printf(&text, "%s=%s", axis_name(axes->items[i]),
                        axis_shown(axes->items[i], values));
        }
    }
    return intern_text(&text);
}

struct param_set axes_params(const struct axes *axes)
{
    struct param_set set = {0};
    for (size_t i = 0; i < axes->count; i++)
        set.has[axes->items[i].param] = true;
    return set;
}
