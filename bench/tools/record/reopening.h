/* A program that opens its file anew for each record leaves a session for each. The model has one
 * output for them all. */
#ifndef BENCH_TOOLS_RECORD_REOPENING_H
#define BENCH_TOOLS_RECORD_REOPENING_H

#include "bench/tools/record/fold.h"

/* `later` is the next output to the same path. If it appends one more record of the same arrays,
 * it becomes part of `output`. */
bool output_take_reopening(struct output *output, const struct output *later);

#endif
