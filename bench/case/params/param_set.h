/* Sets of parameters, and a case's values in such a set. */
#ifndef BENCH_CASE_PARAMS_PARAM_SET_H
#define BENCH_CASE_PARAMS_PARAM_SET_H

#include "bench/case/params/params.h"

struct param_set {
    bool has[PARAM_COUNT];
};

/* PARAM_SET(PARAM_IO, PARAM_PML) */
#define PARAM_SET(...) param_set_of((const int[]){__VA_ARGS__, -1})

/* `ids` ends with a negative number. */
struct param_set param_set_of(const int *ids);
struct param_set all_params(void);
struct param_set tunable_params(void);
/* All but the tunables: they say what the work is. */
struct param_set work_params(void);
/* Whether the value is there and is not the default, whoever gave it; and all that are so. */
bool is_changed(const char *const values[PARAM_COUNT], enum param_id id);
struct param_set changed_params(const char *const values[PARAM_COUNT]);
/* Those in which these cases' values differ, leaving out what only comes with their workloads. An
 * empty value counts only for a mapping or a label. */
struct param_set params_differing(const char *const *const *cases, size_t count);
struct param_set params_with(struct param_set set, struct param_set more);
struct param_set params_without(struct param_set set, struct param_set fewer);
struct param_set params_common(struct param_set a, struct param_set b);

/* Like param_find, but ignores case, and fails with the accepted names. */
int choose_param(const char *name, struct problem *problem);
/* The value, or "(none)". */
const char *shown_value(const char *value);
/* "key=value key=value" for those of `set` that are not empty. Interned. */
const char *describe_values(const char *const values[PARAM_COUNT], struct param_set set);
/* A key for a map, the same for cases that agree in `set`. It replaces what `key` held. */
const char *values_key(const char *const values[PARAM_COUNT], struct param_set set,
                       struct text *key);

/* As spec_sets_striping, for values that need not make a case. */
bool sets_striping(const char *const values[PARAM_COUNT]);
/* Whether the value is empty because a workload's arrays each have their own. */
bool arrays_differ_in(const char *const values[PARAM_COUNT], enum param_id id);
#define OWN_VALUES "(own)" /* shown for that */
/* Whether the value is the name of a workload or a map. */
bool names_input_file(const char *const values[PARAM_COUNT], enum param_id id);

#endif
