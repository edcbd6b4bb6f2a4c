/* Cases made by changing other cases. */
#ifndef BENCH_CASE_PARAMS_VARIANT_H
#define BENCH_CASE_PARAMS_VARIANT_H

#include "bench/case/params/case.h"

struct variant {
    const char *given[PARAM_COUNT]; /* interned; NULL for the default */
};

/* Defaults, and values that only repeat others, are left open, so that they follow a change. */
struct variant variant_of(const struct bench_case *original);
struct variant variant_of_values(const char *const values[PARAM_COUNT]);
/* `value` may be NULL. Returns a changed copy, as do the next two. */
struct variant variant_with(struct variant variant, enum param_id id, const char *value);
struct variant variant_with_count(struct variant variant, enum param_id id, int64_t count);
/* Sets one entry of `hints`, `mca` or `env`. */
struct variant variant_with_entry(struct variant variant, enum param_id id, const char *key,
                                  const char *value);

/* "io=romio steps=2": what `changed` has otherwise than `original`, but for the label. Interned. */
const char *case_difference(const struct bench_case *original, const struct bench_case *changed);

#endif
