/* Rounds, and the order of the cases in them. */
#ifndef BENCH_RUN_DRIVER_SCHEDULE_H
#define BENCH_RUN_DRIVER_SCHEDULE_H

#include "bench/run/driver/run.h"

/* Skips the pending cases that cannot run here. run_execute does so too. */
void run_check_cases(struct run *run);
/* Launches until every case has the rounds that it wants, or the run must stop. */
void run_execute(struct run *run);

#endif
