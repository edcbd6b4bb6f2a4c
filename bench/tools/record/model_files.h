/* The model in a recording's folder: the workloads, their maps, config.yaml and recorded.csv. */
#ifndef BENCH_TOOLS_RECORD_MODEL_FILES_H
#define BENCH_TOOLS_RECORD_MODEL_FILES_H

#include "bench/tools/record/trace.h"

#include <stdio.h>

#define RECORDED_TIMES "recorded.csv"

/* Folds the trace, writes the files, and tells `out` what they hold and lack. `moved` is set if the
 * program read or wrote anything; otherwise nothing is written. `target` is the program's folder,
 * or NULL. */
int model_files_write(struct trace *trace, const char *folder, const char *target, FILE *out,
                      bool *moved, struct problem *problem);

#endif
