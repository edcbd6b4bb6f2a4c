/* Which cases to set against each other. */
#ifndef BENCH_COMPARE_PAIRING_H
#define BENCH_COMPARE_PAIRING_H

#include "bench/results/result_list.h"

enum { NO_AXIS = -1 };

struct side {
    const struct result *result;
    int picks; /* it is the fastest of this many cases */
};

struct pair {
    struct side baseline, other;
};

struct pairing_rule {
    int axis;   /* the parameter in which partners may differ, or NO_AXIS */
    bool best;  /* only the fastest tunables of each workload and value of the axis take part */
    bool exact; /* an empty value matches only the default, not any value */
};

/* Starts zeroed. */
struct pairs {
    struct pair *items;
    size_t count;
};

/* Adds a pair for each case and its closest partners on the other side, whatever their status. */
void pair_cases(const struct result_list *baselines, const struct result_list *others,
                const struct pairing_rule *rule, struct pairs *pairs);
void pairs_free(struct pairs *pairs);

#endif
