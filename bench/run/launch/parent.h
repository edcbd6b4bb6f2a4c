/* The parent launcher: an srun or mpirun that the user put before `bench`. Its task 0 drives. */
#ifndef BENCH_RUN_LAUNCH_PARENT_H
#define BENCH_RUN_LAUNCH_PARENT_H

#include "kernels/base/text.h"

/* Whether this process is task 0, or has no parent launcher. */
bool is_first_task(void);

/* For a command that starts workers. Every task calls it; it returns in the one that is to drive.
 * The others exit with 0 once that one has ended, however it ends. */
void keep_one_driver(void);

/* The host of each task of a parent mpirun, or NULL without one. */
const struct strings *parent_mpirun_hosts(void);
/* The work of the children that find those out, as an MPI job of their own. */
int parent_mpirun_print_hosts(void);

/* Lets the other tasks go, if the process that should do so was killed. */
void release_idle_tasks_if_orphaned(void);
/* A killed mpirun ends only those of its tasks that have called MPI_Init. */
bool parent_mpirun_has_died(void);

#endif
