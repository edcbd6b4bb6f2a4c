/* Which cases to set against each other. */
#ifndef BENCH_VERDICT_COMPARE_PAIRING_H
#define BENCH_VERDICT_COMPARE_PAIRING_H

#include "bench/case/results/result_list.h"

struct side {
    const struct result *result;
    int picks; /* it is the fastest of this many cases */
};

struct pair {
    struct side baseline, other;
};

struct pairing_rule {
    struct axes axes; /* in which partners may differ */
    bool best;      /* only the fastest tunables of each workload and value of the axes take part */
    bool exact;     /* an empty value matches only the default, not any value */
    bool other_mpi; /* components may differ too, where no partner has the same ones */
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

/* The parameters that may take their value from these axes, as `layout` does from `filter`. */
struct param_set following_params(const struct axes *axes);

#endif
