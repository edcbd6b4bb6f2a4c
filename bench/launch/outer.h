/* The srun or mpirun that the user may have put before `bench`. Only its task 0 drives. */
#ifndef BENCH_LAUNCH_OUTER_H
#define BENCH_LAUNCH_OUTER_H

#include "kernels/base/text.h"

/* Whether this process is task 0, or has no outer launcher. */
bool outer_is_first(void);

/* For a command that starts workers. Every task calls it; it returns in the one that is to drive.
 * The others exit with 0 once that one has ended, however it ends. */
void outer_take_role(void);

/* The host of each task of an outer mpirun, or NULL without one. */
const struct strings *outer_mpirun_hosts(void);
/* The work of the children that find those out, as an MPI job of their own. */
int outer_print_hosts(void);

/* Lets the other tasks go, if the process that should do so was killed. */
void outer_release_if_orphaned(void);
/* A killed mpirun ends only those of its tasks that have called MPI_Init. */
bool outer_mpirun_has_died(void);

#endif
