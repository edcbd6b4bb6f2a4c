/* `bench tune`: searches for the fastest settings of one workload, and confirms them afresh. */
#ifndef BENCH_TOOLS_TUNE_TUNE_H
#define BENCH_TOOLS_TUNE_TUNE_H

#include "bench/case/system/process.h"
#include "bench/run/driver/run.h"

/* Prints the verdict. Sets `problem` if it could not start, or could not write its results. */
enum exit_code tune(const struct config *config, const struct run_options *options,
                    struct problem *problem);

#endif
