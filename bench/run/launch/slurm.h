/* What Slurm says about the job, through its variables and its commands. */
#ifndef BENCH_RUN_LAUNCH_SLURM_H
#define BENCH_RUN_LAUNCH_SLURM_H

#include "kernels/base/text.h"

/* With the run's id, the name of the steps that a driver starts. */
#define SLURM_STEP_PREFIX "bench-"

/* NULL outside a job. */
const char *slurm_job_id(void);
/* How many tasks the srun has that started this process; 0 in a batch script or a shell. */
int slurm_step_tasks(void);
/* Adds the names in a variable such as SLURM_JOB_NODELIST. */
int slurm_node_list(const char *variable, struct strings *names, struct problem *problem);
/* Writes "n08,n09,n10,gpu" as "n[08-10],gpu", since Linux limits an argument to 128 KiB. */
void slurm_fold_names(const char *list, struct text *folded);
bool slurm_is_this_node(const char *name);

/* Reads "4(x2),3" as 4, 4, 3. False unless it has exactly `count` numbers. */
bool slurm_parse_counts(const char *text, int *counts, size_t count);
/* Reads [days-][hours:]minutes:seconds. 0 for anything else, such as UNLIMITED. */
double slurm_parse_time(const char *text);

/* How a task of a step ended, by srun's own account. Starts zeroed. */
struct task_end {
    bool seen, out_of_memory;
    int rank, signal, exit_status;
};

/* Reads a line of srun's output. Of several ends, it keeps the one that caused the others. */
void slurm_read_task_end(const char *line, struct task_end *end);

bool slurm_job_is_suspended(const char *job_id);
/* 0 without a limit. */
double slurm_seconds_left(const char *job_id);
/* True if Slurm says that the job has been cancelled or has run out of time. */
bool slurm_job_is_ending(const char *job_id);
/* `step` is JOB.STEP, and `signal` a name such as USR1. */
bool slurm_signal_step(const char *step, const char *signal);
/* Kills the steps that an earlier driver of the run has left in this job, and waits for their end.
 */
void slurm_end_stale_steps(const char *job_id, const char *run_id);
/* The value for srun's --mpi: the user's, or `preferred` if srun has it, or NULL. */
const char *slurm_mpi_plugin(const char *preferred);

#endif
