/* Rounds, and the order of the cases in them. */
#ifndef BENCH_DRIVER_SCHEDULE_H
#define BENCH_DRIVER_SCHEDULE_H

#include "bench/driver/run.h"

/* Launches until every case has the rounds that it wants, or the run must stop. */
void run_execute(struct run *run);
/* Gives more rounds to the cases that need them. False if none does. */
bool run_extend_for_precision(struct run *run);

#endif
