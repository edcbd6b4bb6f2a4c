/* A recording's folder: the workloads, their maps, config.yaml and recorded.csv. */
#ifndef BENCH_TOOLS_RECORD_RECORDING_H
#define BENCH_TOOLS_RECORD_RECORDING_H

#include "bench/case/results/measurement.h"
#include "bench/tools/record/trace.h"

#include <stdio.h>

/* Folds the trace, writes the files, and tells `out` what they hold and lack. `moved` is set if the
 * program read or wrote anything; otherwise nothing is written. `target` is the program's folder,
 * or NULL. */
int recording_write(struct trace *trace, const char *folder, const char *target, FILE *out,
                    bool *moved, struct problem *problem);

/* Whether the case replays a recorded program. */
bool recording_has(const struct bench_case *is);

/* Sets each case whose workload lies in a recording beside the program's own time. */
void recording_print_nearness(const struct measurements *measurements, FILE *out);

#endif
