/* The hosts that workers may run on, their launcher, and the placement of ranks on them. */
#ifndef BENCH_RUN_LAUNCH_ALLOCATION_H
#define BENCH_RUN_LAUNCH_ALLOCATION_H

#include "kernels/api/spec.h"
#include "kernels/base/text.h"

enum launcher { LAUNCHER_MPIRUN, LAUNCHER_SRUN, LAUNCHER_TEMPLATE };

struct allocated_host {
    const char *name; /* interned */
    int tasks;        /* its part of `ranks: max` */
    int cpus;         /* the most ranks without oversubscribing */
};

struct allocation {
    enum launcher launcher;
    struct allocated_host *hosts;
    size_t count;
    int max_ranks;
    const char *job_id; /* Slurm's, or NULL */
    bool local;         /* workers run on this machine alone */
    bool open_ended;    /* a template without a host list: only the launcher knows the limits */
};

/* `launcher` is the setting's words. */
int allocation_find(const struct strings *launcher, struct allocation *allocation,
                    struct problem *problem);
void allocation_free(struct allocation *allocation);
const char *allocation_launcher_name(const struct allocation *allocation);

/* How many ranks of a case go on each host. */
struct placement {
    int ranks;
    int nodes;   /* the allocation's first ones */
    int *counts; /* for each of them; the caller frees it */
    int most;    /* on one node */
    bool even;
    bool oversubscribed;
    enum bind bind;
};

/* STATUS_SKIPPED, with how to ask for more, when the allocation is too small. */
int placement_make(const struct allocation *allocation, const struct spec *spec, bool oversubscribe,
                   struct placement *placement, struct problem *problem);
/* One rank on each of the first `nodes` hosts. */
struct placement placement_one_a_node(int nodes);

#endif
