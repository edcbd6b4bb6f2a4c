/* How many rounds each case gets. Cases that do the same work, by whatever means and on whatever
 * target, form a cohort: they are compared with each other, so they all get the same rounds. */
#ifndef BENCH_RUN_DRIVER_ROUNDS_H
#define BENCH_RUN_DRIVER_ROUNDS_H

#include "bench/run/driver/run.h"

struct cohorts {
    struct measurements *items;
    size_t count;
};

/* Of the cases that are ok, and can have more rounds. */
struct cohorts cohorts_of(const struct measurements *measurements);
void cohorts_free(struct cohorts *cohorts);

/* What `pass_budget` leaves of `rounds` for a cohort whose samples take so long on average. */
int rounds_within_budget(const struct settings *settings, double sample_s);

/* Applies `pass_budget` and `stop_when_clear`. Both look only at the samples, so a resumed run
 * comes to the same decisions. */
void run_limit_rounds(struct run *run);
/* Says which cohorts had fewer rounds, and why. */
void run_print_limits(const struct run *run, FILE *out);
/* Gives more rounds to the cases that need them for `precision`. False if none does. */
bool run_extend_for_precision(struct run *run);

#endif
