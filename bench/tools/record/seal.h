/* Completes the files of processes that have ended, and sorts their calls into MPI jobs. */
#ifndef BENCH_TOOLS_RECORD_SEAL_H
#define BENCH_TOOLS_RECORD_SEAL_H

#include "kernels/base/problem.h"

#include <stddef.h>

/* Leaves each job's calls in a folder of its own, as jobs.h says. It may be called again. `silent`
 * counts the processes that could keep nothing. */
int seal_processes(const char *folder, size_t *silent, struct problem *problem);

#endif
