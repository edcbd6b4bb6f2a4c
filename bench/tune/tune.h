/* `bench tune`: searches for the fastest settings of one workload, and confirms them afresh. */
#ifndef BENCH_TUNE_TUNE_H
#define BENCH_TUNE_TUNE_H

#include "bench/driver/run.h"
#include "bench/system/process.h"

/* Prints the verdict. Sets `problem` if it could not start, or could not write its results. */
enum exit_code tune(const struct config *config, const struct run_options *options,
                    struct problem *problem);

#endif
