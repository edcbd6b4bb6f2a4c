/* Lists of cases: grouping them by parameters, and naming what tells them apart. */
#ifndef BENCH_RESULTS_RESULT_LIST_H
#define BENCH_RESULTS_RESULT_LIST_H

#include "bench/results/results.h"

/* A set of parameters. */
typedef uint64_t param_set;
_Static_assert(PARAM_COUNT < 64, "a param_set has a bit for each parameter");

#define PARAM_BIT(id) ((param_set)1 << (id))
#define ALL_PARAMS (PARAM_BIT(PARAM_COUNT) - 1)

param_set tunable_params(void);
/* Like param_find, but ignores case, and fails with the accepted names. */
int choose_param(const char *name, struct problem *problem);
/* The value, or "(none)". */
const char *shown_value(const char *value);
/* "key=value key=value" for those of `set` that are not empty. Interned. */
const char *describe_values(const char *const values[PARAM_COUNT], param_set set);

/* Starts zeroed. The cases stay their run's. */
struct result_list {
    const struct result **items;
    size_t count;
};

void result_list_add(struct result_list *selection, const struct result *result);
void result_list_free(struct result_list *selection);
/* The parameters with several values, not counting "does not apply". */
param_set varying_params(const struct result_list *selection);
/* Adds each value once, in the order of the run. */
void result_list_values(const struct result_list *selection, enum param_id id,
                        struct strings *values);

struct groups {
    struct result_list *items;
    size_t count;
};

/* Groups the cases that agree in all of `set`, in the order of the run. */
struct groups group_by(const struct result_list *selection, param_set set);
void groups_free(struct groups *groups);

#endif
