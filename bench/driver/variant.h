/* Cases made by changing other cases, for the commands that decide what to run as they go. */
#ifndef BENCH_DRIVER_VARIANT_H
#define BENCH_DRIVER_VARIANT_H

#include "bench/driver/schedule.h"

struct variant {
    const char *given[PARAM_COUNT]; /* interned; NULL for the default */
};

/* Defaults, and values that only repeat others, are left open, so that they follow a change. */
struct variant variant_of(const struct bench_case *original);
/* `value` may be NULL. Returns a changed copy, as do the next two. */
struct variant variant_with(struct variant variant, enum param_id id, const char *value);
struct variant variant_with_count(struct variant variant, enum param_id id, int64_t count);
/* Sets one entry of `hints`, `mca` or `env`. */
struct variant variant_with_entry(struct variant variant, enum param_id id, const char *key,
                                  const char *value);

int variant_resolve(const struct run *run, const struct variant *variant,
                    struct bench_case *resolved, struct problem *problem);
/* The variant's measurement, which wants no rounds if it is new. NULL if there can be no such case.
 */
struct measurement *variant_add(struct run *run, const struct variant *variant);

/* "io=romio steps=2": what `changed` has otherwise than `original`, but for the label. Interned. */
const char *case_difference(const struct bench_case *original, const struct bench_case *changed);
/* A config of these settings and this one case, with only its own target and no budget. */
struct node *case_config(const struct settings *settings, const struct bench_case *only);
void case_write_config(const struct settings *settings, const struct bench_case *only,
                       struct text *yaml);

#endif
