/* The ranks of a launch, and the case that they are running. In this folder, functions are
 * collective unless they say otherwise, and fail as kernels/dataset/context.h describes. */
#ifndef BENCH_RUN_WORKER_WORLD_H
#define BENCH_RUN_WORKER_WORLD_H

#include "bench/case/protocol/failure.h"
#include "bench/case/protocol/order.h"
#include "bench/run/worker/timeline.h"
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
    double timeout_s_a_byte;             /* that a stonewalled pass gains as it goes */
    double pass_start, stage_start;
    struct timeline timeline;
    double own_work_s;        /* in the latest pass: its transfer, and its system calls once more */
    int suspended;            /* a rank was stopped and continued during it */
    struct metric_row sample; /* this rank's, of the latest sample */
    struct metric_row facts;  /* this rank's, of the case; sent at its end */
    struct failure corrupt;   /* the first wrong data; its counts run from the start */
    struct failure leak;      /* on rank 0 */
};

/* For MPI_DOUBLE_INT. */
struct rank_time {
    double seconds;
    int rank;
};

/* Finds out which ranks share a node, and tells the driver that the launch is ready. */
int world_discover(struct world *world);
/* Gives every rank the problem of the first that has one, and that rank unless `first` is NULL.
 * Fails only if MPI does. */
int world_agree(struct world *world, struct problem *shared, int *first);
/* Combines the ranks' numbers as the metric table says. */
int world_combine(struct world *world, struct metric_row *row);

#endif
