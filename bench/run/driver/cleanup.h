/* Removes what a launch that did not end well has left on the nodes and targets. */
#ifndef BENCH_RUN_DRIVER_CLEANUP_H
#define BENCH_RUN_DRIVER_CLEANUP_H

#include "bench/run/launch/command_line.h"

/* From the nodes of `placement`, or from all if that is NULL. `kept_case` may be NULL. */
int cleanup_nodes(const char *run_id, const struct settings *settings,
                  const struct allocation *allocation, const struct placement *placement,
                  const char *kept_case, struct problem *problem);
/* The work of each node. `words` are the run's id, the kept case or "-", and the targets. */
int cleanup_main(int count, char **words);

/* Runs `bench internal WORDS` once on each node of the request's placement, or of the allocation.
 */
int run_on_each_node(struct launch_request request, double seconds, struct problem *problem);

#endif
