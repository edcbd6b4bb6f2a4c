/* How many ranks of a case go on each host. */
#ifndef BENCH_LAUNCH_PLACEMENT_H
#define BENCH_LAUNCH_PLACEMENT_H

#include "bench/launch/allocation.h"
#include "kernels/api/spec.h"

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
