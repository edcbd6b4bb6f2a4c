#ifndef BENCH_RUN_WORKER_MEASURE_H
#define BENCH_RUN_WORKER_MEASURE_H

#include "bench/run/worker/world.h"

/* The warm-up, the samples, the search for leaks, and verification. */
int measure_case(struct running_case *running);

#endif
