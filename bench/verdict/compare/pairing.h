/* Which cases to set against each other. */
#ifndef BENCH_VERDICT_COMPARE_PAIRING_H
#define BENCH_VERDICT_COMPARE_PAIRING_H

#include "bench/verdict/compare/question.h"

enum side { BASELINE, OTHER, SIDES };

/* Two cases of one scenario: they do the same work, and differ only in what is asked about. */
struct pair {
    const struct result *sides[SIDES];
    int picks[SIDES]; /* each is the fastest of this many cases */
};

/* Starts zeroed. The caller frees the items. */
struct pairs {
    struct pair *items;
    size_t count;
};

/* Adds a pair for each case and its closest partners on the other side, whatever their status. */
void pair_cases(const struct result_list *baselines, const struct result_list *others,
                const struct question *question, struct pairs *pairs);
/* The other side's value, or the baseline's where that is empty. */
const char *pair_value(const struct pair *pair, enum param_id id);
bool pair_worked(const struct pair *pair);
/* The allowance for it, since the rounds of two runs cannot interleave; 0 within one. */
double pair_drift(const struct pair *pair, const struct question *question);
/* The parameters that may take their value from these axes, as `layout` does from `filter`. */
struct param_set following_params(const struct axes *axes);

#endif
