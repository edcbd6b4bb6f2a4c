/* One setting or run against another, over all the scenarios that both ran. docs/method.md has
 * the method. */
#ifndef BENCH_VERDICT_COMPARE_MATCHUP_H
#define BENCH_VERDICT_COMPARE_MATCHUP_H

#include "bench/verdict/compare/pairing.h"
#include "bench/verdict/compare/verdict.h"

/* What tells one side from the other, apart from its speed. */
struct party {
    const char *name;
    size_t failures, corrupt, skips; /* of cases whose partners did better */
    const char *skip_reason;
    const char *caveats[CAVEAT_COUNT]; /* the details of those that are its own */
    enum severity severity;            /* of the worst that weighs in this question */
};

/* Speed-ups are the other side's over the baseline's. */
struct matchup {
    struct party parties[SIDES];
    struct log_mean means[SIDES];
    struct allowance allowance;
    /* The other side as the leader, with the figures and the caveats, but not yet decided. Its
     * speed-up is the geometric mean over the scenarios; pieces add up first. */
    struct verdict draft;
    double worst_speedup; /* in the scenario that suits the other side least */
    const char *worst_scenario;
    int depends_on; /* the parameter that best tells where each side wins, or NO_AXIS */
};

/* `family` is the number of matchups that share the error rate. */
struct matchup match_up(const struct pairs *pairs, const struct question *question,
                        const char *baseline_name, const char *other_name, int family);
/* Adds the baseline's caveats to a verdict for the other side. The worst of them comes with the
 * baseline's lead, if it has one. */
void tell_of_baseline(const struct matchup *matchup, struct verdict *verdict);

#endif
