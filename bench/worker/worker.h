/* One rank of a launch. Functions are collective unless they say otherwise, and fail as
 * kernels/dataset/context.h describes. */
#ifndef BENCH_WORKER_WORKER_H
#define BENCH_WORKER_WORKER_H

#include "bench/protocol/event.h"
#include "bench/protocol/order.h"
#include "bench/system/filesystem.h"
#include "kernels/kernel.h"

/* A target, as this launch found it. */
struct site {
    const char *name;   /* the last under which it was reported; interned */
    const char *target; /* its folder */
    char *folder;       /* the launch's own, inside the target */
    bool shared;
    struct filesystem filesystem; /* known to each node's first rank */
    struct problem unusable;
};

struct worker {
    const char *run_id;
    int rank, ranks;
    MPI_Comm node_comm;
    struct node_map nodes;
    struct order order;
    struct site *sites;
    size_t site_count;
    struct problem problem;
};

/* One task, while it runs. */
struct trial {
    struct kernel_context context; /* first, so that the job's callbacks find the trial */
    struct worker *worker;
    const struct task *task;
    struct spec spec;
    struct footprint footprint;
    struct site *site; /* NULL without a target */
    char *folder, *path_prefix;
    double timeout_s, untimed_timeout_s; /* for one pass, and for the work around it */
    double stage_s[STAGE_COUNT], stage_start;
};

/* worker.c. `ranks` is how many the driver asked the launcher for. Returns the exit code. */
int worker_main(const char *run_id, int ranks);
/* Gives every rank the problem of the first that has one. Fails only if MPI does. */
int worker_agree(struct worker *worker, struct problem *shared);
/* Not collective: only rank 0 sends. */
void worker_send(const struct worker *worker, struct outgoing *event);

/* nodes.c */
int nodes_discover(struct worker *worker);
int nodes_report(struct worker *worker);

/* site.c. Entering may end in a skip, which all ranks then have in `skip`. */
int site_enter(struct trial *trial, struct problem *skip);
/* Not collective. */
void site_check_striping(struct trial *trial, struct outgoing *facts);
int site_leave(struct trial *trial);
void sites_close(struct worker *worker);

/* trial.c */
int trial_run(struct worker *worker, const struct task *task);

/* measure.c: warm-up, samples, the watch for leaks, and verification. */
int trial_measure(struct trial *trial, struct problem *leak, double *growth_bytes);

#endif
