/* For the commands that decide what to run as they go. */
#ifndef BENCH_RUN_DRIVER_TRIALS_H
#define BENCH_RUN_DRIVER_TRIALS_H

#include "bench/case/params/variant.h"
#include "bench/run/driver/schedule.h"

int variant_resolve(const struct run *run, const struct variant *variant,
                    struct bench_case *resolved, struct problem *problem);
/* The variant's measurement, which wants no rounds if it is new. NULL if there can be no such case.
 */
struct measurement *variant_add(struct run *run, const struct variant *variant);

/* A config of these settings and this one case, with only its own target and no budget. */
struct node *case_config(const struct settings *settings, const struct bench_case *only);
void case_write_config(const struct settings *settings, const struct bench_case *only,
                       struct text *yaml);

#endif
