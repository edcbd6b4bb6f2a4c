/* --dry-run: the cases, and what they would cost. */
#ifndef BENCH_RUN_DRIVER_DRY_RUN_H
#define BENCH_RUN_DRIVER_DRY_RUN_H

#include "bench/case/results/reader.h"
#include "bench/run/driver/run.h"

/* What the wall time is estimated from. */
struct pace {
    double node_rate; /* bytes a second, assumed for each node of a case; 0 for the usual guess */
    const struct results *earlier; /* its times come first; or NULL */
};

void dry_run_print(struct run *run, const struct pace *pace, FILE *out);

#endif
