/* What --by and --where name: a parameter, or one key of a mapping, as in hints.cb_nodes. */
#ifndef BENCH_CASE_PARAMS_AXIS_H
#define BENCH_CASE_PARAMS_AXIS_H

#include "bench/case/params/param_set.h"

enum { NO_AXIS = -1, MOST_AXES = 8 };

struct case_axis {
    int param;
    const char *key; /* interned; NULL for the whole parameter */
};

struct axes {
    struct case_axis items[MOST_AXES];
    size_t count;
};

int axis_parse(const char *name, struct case_axis *axis, struct problem *problem);
/* A list such as "io,pml". `axes` starts zeroed. */
int axes_parse(const char *names, struct axes *axes, struct problem *problem);
/* A value as typed on the command line, in its one spelling; "" for an empty one. */
int axis_parse_value(struct case_axis axis, const char *text, const char **value,
                     struct problem *problem);

/* These return interned strings. */

const char *axis_name(struct case_axis axis);
const char *axes_name(const struct axes *axes);
/* "" for a key that the case lacks. */
const char *axis_value(struct case_axis axis, const char *const values[PARAM_COUNT]);
/* The same for people, and never empty. */
const char *axis_shown(struct case_axis axis, const char *const values[PARAM_COUNT]);
/* What is left of the parameter's value without the axis: a mapping's other keys, or "". */
const char *value_apart_from(struct case_axis axis, const char *value);
/* The reverse: the parameter's value when `rest` is joined by `value` on the axis. */
const char *value_with(struct case_axis axis, const char *rest, const char *value);
/* "io=romio pml=ob1", without the axes that do not apply. */
const char *describe_combination(const struct axes *axes, const char *const values[PARAM_COUNT]);

struct param_set axes_params(const struct axes *axes);

#endif
