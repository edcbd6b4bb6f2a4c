/* Makes sure that a rank which crashes, hangs or loses its driver says so, and ends. */
#ifndef BENCH_RUN_WORKER_WATCHDOG_H
#define BENCH_RUN_WORKER_WATCHDOG_H

#include "bench/case/protocol/failure.h"

/* Call it before MPI_Init, and again after it, since MPI installs handlers of its own. */
void watchdog_install(int rank);
/* The rank fails with a timeout after `seconds` without progress. Rank 0 tells the driver. */
void watchdog_enter(enum phase phase, double seconds);
/* The same, without a word to the driver, which would wake up just as the clock starts. */
void watchdog_restart(double seconds);
/* Before each task, and before MPI_Finalize. A failure carries the count, since it may reach the
 * driver sooner than rank 0's earlier events. */
void watchdog_next_task(void);
void watchdog_progress(void);
/* The share of a pass that is done. It gains no time, but tells slow from hung. */
void watchdog_advance(double done);
/* Before a pause, which does not count. */
void watchdog_postpone(double seconds);
/* How often the process has been stopped and continued. */
int watchdog_times_continued(void);

/* The folder to ask about space after a failure, or NULL. */
void watchdog_set_probe_folder(const char *folder);
/* Removed if the rank is terminated or abandoned. The string must stay valid. */
void watchdog_add_scratch(const char *folder);
/* The same for the folder that a node's ranks share, in which they settle who reports a failure. */
void watchdog_set_node_folder(const char *folder);

/* On rank 0, every few seconds: ends the job unless the driver still answers. */
void watchdog_check_driver(void);

/* Reports the problem, and waits for the driver to end the launch. */
_Noreturn void watchdog_fail(const struct problem *problem);
/* The same with the fields at hand. With NULL it only waits, since another rank reports. */
_Noreturn void watchdog_report(const struct failure *failure);

#endif
