/* A case's folder on its target. Only the first rank of each node touches the file system. */
#ifndef BENCH_RUN_WORKER_TARGET_H
#define BENCH_RUN_WORKER_TARGET_H

#include "bench/run/worker/world.h"

/* Makes the folder, if there is room. Otherwise all ranks get the same `skip`. */
int target_enter(struct running_case *running, struct problem *skip);
/* Not collective. Sends what the prepared case uses, which the driver then knows if it crashes. */
void target_report_files(const struct running_case *running);
/* Known to each node's first rank, and false on the others. */
bool target_is_lustre(const struct running_case *running);
/* For rank 0. Reads the file's Lustre layout back into the case's facts. */
void target_check_striping(struct running_case *running);
int target_leave(struct running_case *running);
/* Not collective. Removes the launch's folders. */
void target_leave_all(const struct world *world);

#endif
