/* The files that a program used through MPI-IO or POSIX itself, for its trace. Those of a library
 * come from the notes, which know their variables. */
#ifndef BENCH_TOOLS_RECORD_TRACE_CALLS_H
#define BENCH_TOOLS_RECORD_TRACE_CALLS_H

#include "bench/tools/record/trace.h"

int trace_add_calls(struct trace *trace, const struct strings *jobs, struct problem *problem);

#endif
