/* The ranks of a launch, and the case that they are running. In this folder, functions are
 * collective unless they say otherwise, and fail as kernels/dataset/context.h describes. */
#ifndef BENCH_WORKER_WORLD_H
#define BENCH_WORKER_WORLD_H

#include "bench/protocol/failure.h"
#include "bench/protocol/order.h"
#include "kernels/kernel.h"

struct world {
    const char *run_id;
    int rank, ranks;
    MPI_Comm node_comm;
    struct node_map nodes;
    struct order order;
    struct problem problem;
};

struct running_case {
    struct kernel_context context; /* first, so that the kernel's callbacks find the case */
    struct world *world;
    const struct task *task;
    struct spec spec;
    struct footprint footprint;
    struct launch_folder *launch_folder; /* NULL without a target */
    char *folder, *path_prefix;
    double timeout_s, untimed_timeout_s; /* for one pass, and for the work around it */
    double stage_start;
    struct metric_row sample; /* this rank's, of the latest sample */
    struct metric_row facts;  /* this rank's, of the case; sent at its end */
    struct failure leak;      /* on rank 0 */
};

/* Finds out which ranks share a node, and tells the driver that the launch is ready. */
int world_discover(struct world *world);
/* Gives every rank the problem of the first that has one. Fails only if MPI does. */
int world_agree(struct world *world, struct problem *shared);
/* Combines the ranks' numbers as the metric table says, and sends them as an event. */
int world_report(struct world *world, const char *kind, struct metric_row *row);

#endif
