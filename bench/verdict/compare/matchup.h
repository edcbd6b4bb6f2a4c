/* One setting against another, over all the workloads that both ran. docs/statistics.md has the
 * method. */
#ifndef BENCH_VERDICT_COMPARE_MATCHUP_H
#define BENCH_VERDICT_COMPARE_MATCHUP_H

#include "bench/case/stats/contrast.h"
#include "bench/verdict/compare/pairing.h"

/* The cases of one side that did not work where their partner did. */
struct lapses {
    size_t failures, skips;
    size_t corrupt; /* these also count where the partner failed in a way that can be noticed */
    const char *skip_reason;
};

/* The values of a parameter with which one side wins beyond doubt. */
struct stronghold {
    const char *values; /* "rows or blocks" */
    size_t count;
    double lead; /* the largest of its speed-ups there */
};

/* Speed-ups are the other side's over the baseline's. */
struct matchup {
    size_t pairs;                 /* of any status */
    size_t workloads;             /* the pairs behind `contrast` */
    size_t short_workloads;       /* left out, for having fewer rounds than an interval needs */
    bool sizes_differ;            /* between partners, whose bandwidths are compared */
    struct param_set also_differ; /* mappings or a label that only one partner has */
    struct lapses baseline_lapses, other_lapses;
    size_t untried; /* failures of the baseline in workloads that the other side did not run */
    struct log_mean baseline_mean, other_mean;
    struct allowance allowance;
    struct contrast contrast; /* the geometric mean over the workloads; pieces add up first */

    struct contrast worst; /* on the workload that suits the other side least */
    const char *worst_workload;

    int depends_on; /* the parameter that best tells where each side wins, or NO_AXIS */
    struct stronghold baseline_wins, other_wins;
};

/* `family` is the number of matchups that share the error rate. */
struct matchup match_up(const struct result_list *baselines, const struct result_list *others,
                        const struct axes *axes, int family);

#endif
