/* Hints and MCA variables that had no effect. MPI accepts any name and value without a word. */
#ifndef BENCH_CASE_MPI_IGNORED_H
#define BENCH_CASE_MPI_IGNORED_H

#include "bench/case/mpi/selection.h"

/* Adds a clause for each of the case's hints and MCA variables that nothing reads, that the
 * components in use ignore, or whose value they cannot read. */
void find_ignored(const struct spec *spec, const struct components_used *used, bool on_lustre,
                  struct strings *clauses);

#endif
