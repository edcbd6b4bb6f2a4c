#ifndef BENCH_WORKER_MEASURE_H
#define BENCH_WORKER_MEASURE_H

#include "bench/worker/world.h"

/* The warm-up, the samples, the search for leaks, and verification. */
int measure_case(struct running_case *running);

#endif
