/* What a run leaves on a node while it works. Every name holds the run's random id, so two runs
 * never meet, and nothing that bench did not create is removed.
 *
 *   TARGET/bench-RUN.LAUNCH/CASE/bench-RUN-CASE.nc    a data file
 *   TARGET/bench-RUN-CASE.nc                          the same, kept
 *   /dev/shm/bench-RUN.mpi/                           MPI's shared memory
 */
#ifndef BENCH_CASE_SYSTEM_SCRATCH_H
#define BENCH_CASE_SYSTEM_SCRATCH_H

#include <stdbool.h>

#define SHARED_MEMORY_FOLDER "/dev/shm"

/* The caller frees these. */
char *scratch_folder(const char *target, const char *run_id, int launch);
char *scratch_mpi_folder(const char *run_id);
char *scratch_path_prefix(const char *folder, const char *run_id, const char *case_id);

/* Removes a folder and all in it, without following links. Safe in a signal handler. */
void scratch_remove(const char *folder);
/* Moves the data files of a case's folder to the target. */
void scratch_keep(const char *case_folder, const char *target);
/* Removes whatever the run has in the target, after keeping the files of `kept_case` if not NULL.
 */
void scratch_clean_target(const char *target, const char *run_id, const char *kept_case);
/* Removes the shared memory that crashed ranks left. */
void scratch_clean_node(const char *run_id);
/* Removes the names of the files with this prefix that we have mapped. They live on until the last
 * process that uses them ends, however it ends. */
void scratch_unlink_mapped(const char *prefix);

#endif
