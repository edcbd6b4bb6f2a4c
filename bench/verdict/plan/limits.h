/* Storage has a limit for a rank, one for a node, and one for the whole target. The least of the
 * three sets the rate. This finds which of them a run has reached. See docs/plan.md. */
#ifndef BENCH_VERDICT_PLAN_LIMITS_H
#define BENCH_VERDICT_PLAN_LIMITS_H

#include "bench/verdict/plan/size_model.h"

enum limit { LIMIT_UNKNOWN, LIMIT_RANK, LIMIT_NODE, LIMIT_NODE_OR_TARGET, LIMIT_TARGET };

/* A measured placement, with its time for the planned bytes. Node-local storage has one node. */
struct load {
    double ranks, nodes;
    double movers; /* the ranks that moved the data, which are fewer where MPI-IO aggregates */
    struct prediction time;
};

/* The rate grows as this power of a count: 1 is in proportion, and 0 is a plateau. */
struct growth_power {
    bool seen;
    double likely, most;
};

struct limits {
    enum limit binding;
    /* Bytes a second: the most that a rank, a node and all together reached. */
    double rank_rate, node_rate, target_rate;
    struct growth_power with_ranks, with_nodes;
    double loss; /* the time grew as this power of the ranks, or 0 */
};

/* The limits at `near`, which is one of `loads`. */
struct limits limits_fit(const struct load *loads, size_t count, const struct load *near,
                         double bytes, bool node_local);
/* Carries `time` from there to so many times the ranks and the nodes. Returns the factor by which
 * that has widened its bounds. */
double limits_carry(const struct limits *limits, double more_ranks, double more_nodes,
                    struct prediction *time);
/* "rank", "node", "node or target", "target", or "". */
const char *limit_name(enum limit limit);

#endif
