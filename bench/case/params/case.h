/* One point of the matrix. */
#ifndef BENCH_CASE_PARAMS_CASE_H
#define BENCH_CASE_PARAMS_CASE_H

#include "bench/case/params/params.h"

#include <stdint.h>

struct bench_case {
    const char *values[PARAM_COUNT]; /* canonical and interned; "" where one means nothing */
    char id[18];                     /* "c" and 16 hex digits */
    enum status status;              /* STATUS_OK, or why it is not to be launched */
    int64_t pass_bytes;              /* array bytes in one pass; 0 when not known */
    const char *reason;              /* interned */
};

/* What a case's values are resolved against. */
struct case_context {
    int max_ranks;          /* `ranks: max` */
    int max_nodes;          /* `nodes: max` */
    bool striped;           /* the case's target is on Lustre */
    const char *mca_prefix; /* of the variables that `mca` and the components set; or NULL */
};

/* Makes a case from canonical values, NULL for those not given: fills in defaults, resolves `max`,
 * empties what does not apply and computes the id. A combination that cannot exist is a case with
 * a skip status. Fails when the config is wrong: keys that contradict each other, a missing shape,
 * an unusable sample file. `*blamed` is then the parameter to point at. */
int case_resolve(const char *const given[PARAM_COUNT], const struct case_context *context,
                 struct bench_case *resolved, enum param_id *blamed, struct problem *problem);

/* Whether a value is there, and is neither the default nor what its workload gives. */
bool case_has(const struct bench_case *resolved, enum param_id id);
/* Whether a config must give the value to arrive at this case again. */
bool case_needs(const struct bench_case *resolved, enum param_id id);
double passes_in_sample(const char *const values[PARAM_COUNT]);
/* Whether a pass moves only part of its file, whose size then gives no compression ratio. */
bool moves_part_of_file(const char *const values[PARAM_COUNT]);
/* Whether a value only repeats another, as write_ranks does unless the read is a restart. */
bool case_is_implied(const struct bench_case *resolved, enum param_id id);

/* The typed form of resolved values. */
int case_to_spec(const char *const values[PARAM_COUNT], struct spec *spec, struct problem *problem);
/* The values of one array of a case's workload, as those of a case without a workload. */
int case_array(const char *const values[PARAM_COUNT], size_t index, struct bench_case *array,
               struct problem *problem);
struct decomp_map;
/* Checks the map that a decomposition names. `*map` is NULL if it names none. */
int case_find_map(const char *decomp, const struct decomp_map **map, struct problem *problem);
/* Checks the array's shape, or sets it if it is NULL. `order` is a value of map_order, or NULL. */
int case_map_shape(const struct decomp_map *map, const char *order, const char **shape,
                   struct problem *problem);

#endif
