/* Lists of the cases that were read: --where, grouping, and naming what tells them apart. */
#ifndef BENCH_CASE_RESULTS_RESULT_LIST_H
#define BENCH_CASE_RESULTS_RESULT_LIST_H

#include "bench/case/params/axis.h"
#include "bench/case/results/reader.h"

/* Starts zeroed. The cases stay their run's. */
struct result_list {
    const struct result **items;
    size_t count;
};

struct result_list all_cases(const struct results *run);
void result_list_add(struct result_list *cases, const struct result *result);
void result_list_extend(struct result_list *cases, const struct result_list *more);
void result_list_free(struct result_list *cases);
/* The parameters with several values, not counting "does not apply". */
struct param_set varying_params(const struct result_list *cases);
/* Adds each value once, in the order of the run. */
void result_list_values(const struct result_list *cases, struct case_axis axis,
                        struct strings *values);
size_t count_status(const struct result_list *cases, enum status status);
size_t count_warned(const struct result_list *cases, const char *tag);
/* The geometric mean of their compression ratios, or NAN. */
double mean_ratio(const struct result_list *cases);
/* Its status, or "unstable". */
const char *result_status(const struct result *result);
/* Wrong data is worse than any other failure, and being unstable is the least. `other` may be NULL.
 */
bool fails_worse(const struct result *result, const struct result *other);
/* The tags of their warnings, each once; and the same as "noisy, short", interned. */
struct strings list_warning_tags(const struct result_list *cases);
const char *warning_tags(const struct result_list *cases);

/* The one case whose id starts so. */
const struct result *results_find(const struct results *run, const char *id,
                                  struct problem *problem);

struct groups {
    struct result_list *items;
    size_t count;
};

/* Groups the cases that agree in all of `set`, in the order of the run. */
struct groups group_by(const struct result_list *cases, struct param_set set);
struct groups group_by_axes(const struct result_list *cases, const struct axes *axes);
/* By a key that `key_of` adds to an empty text. A case for which it adds none is left out. */
struct groups group_by_key(const struct result_list *cases,
                           void (*key_of)(const struct result *, struct text *key,
                                          const void *context),
                           const void *context);
/* The skipped cases, by their reason. */
struct groups group_skips(const struct result_list *cases);
void groups_free(struct groups *groups);

#define WHERE_OPTION                                                                             \
    {                                                                                            \
        "where", "KEY=VALUE", "use only these cases: ranks=4, api=hdf5,netcdf; may be repeated", \
            true                                                                                 \
    }

struct condition {
    struct case_axis axis;
    struct strings accepted;
};

/* A case must have one of the accepted values on each axis. Starts zeroed. */
struct where {
    struct condition *conditions;
    size_t count;
    bool keeps_inapplicable; /* fcoll=vulcan then keeps ROMIO's cases, which have no fcoll */
};

int where_parse(const struct strings *words, struct where *where, struct problem *problem);
/* Fails, with the values that the run has, when no case is left. */
int where_select(const struct where *where, const struct results *results,
                 struct result_list *cases, struct problem *problem);
void where_free(struct where *where);

#endif
