/* `bench shrink`: turns a failed case of a run into a small config and a bug report. */
#ifndef BENCH_SHRINK_SHRINK_H
#define BENCH_SHRINK_SHRINK_H

#include "bench/driver/run.h"
#include "bench/system/process.h"

/* The start of the case's id is enough. `overrides` are those of --set. Sets `problem` if it could
 * not start, or could not write its results. */
enum exit_code shrink(const char *folder, const char *case_id, const struct strings *overrides,
                      const struct run_options *options, struct problem *problem);

#endif
