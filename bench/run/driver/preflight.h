/* What can be said of a case without launching it. */
#ifndef BENCH_RUN_DRIVER_PREFLIGHT_H
#define BENCH_RUN_DRIVER_PREFLIGHT_H

#include "bench/run/driver/run.h"

/* Skips a case that cannot run in this allocation. With `here`, judges memory and space by this
 * machine. Returns the memory that a node needs, or 0. */
int64_t run_preflight(struct run *run, struct measurement *measurement, bool here);

#endif
