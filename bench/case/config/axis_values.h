/* The values that a config gives to one parameter. */
#ifndef BENCH_CASE_CONFIG_AXIS_VALUES_H
#define BENCH_CASE_CONFIG_AXIS_VALUES_H

#include "bench/case/config/value.h"

struct axis_value {
    const char *text; /* canonical and interned; may be a range such as "1..max" */
    const char *origin;
    int line;
    int range_start; /* A, for the values of a range A..max; else 0 */
};

struct axis {
    enum param_id id;
    struct axis_value *values;
    size_t count;
};

/* Reads a value or a list into an axis that has its id. The caller frees `values` in any case. */
int axis_read(const struct node *node, const struct value_scope *scope, struct axis *axis,
              struct problem *problem);
/* Gives each mapping of `axis` the entry of each mapping of `entries` in turn. */
int axis_overlay(struct axis *axis, const struct axis *entries, struct problem *problem);
/* A copy with its ranges spelled out. The caller frees `values`. */
struct axis axis_without_ranges(const struct axis *axis, const struct case_context *context);
/* The number that `max` stands for in this parameter, or 0. */
int axis_max(enum param_id id, const struct case_context *context);

struct node *axis_to_node(const struct axis *axis);
/* Puts the value's place and the parameter before the problem's cause, and returns -1. */
int axis_blame(const struct axis_value *value, enum param_id id, struct problem *problem);

#endif
