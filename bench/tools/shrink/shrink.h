/* `bench shrink`: turns a failed case of a run into a small config and a bug report. */
#ifndef BENCH_TOOLS_SHRINK_SHRINK_H
#define BENCH_TOOLS_SHRINK_SHRINK_H

#include "bench/case/system/process.h"
#include "bench/run/driver/run.h"

/* The start of the case's id is enough. `overrides` are those of --set. Sets `problem` if it could
 * not start, or could not write its results. */
enum exit_code shrink(const char *folder, const char *case_id, const struct strings *overrides,
                      const struct run_options *options, struct problem *problem);

#endif
