/* `bench tune`: searches for the fastest safe settings of one workload, and confirms them afresh.
 */
#ifndef BENCH_TOOLS_TUNE_TUNE_H
#define BENCH_TOOLS_TUNE_TUNE_H

#include "bench/case/config/config.h"
#include "bench/case/system/process.h"

struct tune_request {
    const struct config *config;
    const struct strings *overrides, *call;
    const char *output;            /* NULL for results/NAME-TIME */
    const struct strings *command; /* for tune_program, as is the next */
    const char *prepare;           /* may be NULL */
};

/* Prints the verdict. Sets `problem` if it could not start, or could not write its results. */
enum exit_code tune(const struct tune_request *request, struct problem *problem);
/* The same for the replay of `command`, whose winner must then prove itself on the program. The
 * output folder exists. */
enum exit_code tune_program(const struct tune_request *request, struct problem *problem);

#endif
