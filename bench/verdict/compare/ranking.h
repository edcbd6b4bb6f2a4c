/* Every combination of values on some axes, ranked over all scenarios, and the verdict on them. */
#ifndef BENCH_VERDICT_COMPARE_RANKING_H
#define BENCH_VERDICT_COMPARE_RANKING_H

#include "bench/verdict/compare/matchup.h"

/* One combination. */
struct standing {
    struct result_list cases;
    const char *name; /* "romio", "romio/ob1" or "steps=4" */
    size_t failures;  /* where the baseline or the leader did better */
    bool is_baseline;
    struct matchup over_baseline; /* the baseline against it */
    struct matchup under_leader;  /* it against the leader, so the speed-up is the leader's */
};

struct ranking {
    struct question question;
    struct standing *rows; /* best first, so rows[0] is the leader */
    size_t count;
    struct result_list skipped; /* a case of each combination that never ran */
    size_t unpaired;            /* combinations that share no scenario with the baseline */
    bool any_component_will_do; /* no row is the default, and none fails more than the leader */

    struct verdict verdict;
    const struct standing *rival; /* that the verdict speaks of; NULL if nothing was ranked */
    int depends_on;               /* the parameter that decides the winner, or NO_AXIS */
    int given_param;              /* if the cases are only those with one value of it; or NO_AXIS */
    const char *given_value;
};

/* `ranking` starts zeroed. Fails when there is nothing to rank: call ranking_free either way. */
int rank_settings(const struct result_list *cases, const struct question *question,
                  struct ranking *ranking, struct problem *problem);
void ranking_free(struct ranking *ranking);

const char *const *standing_values(const struct standing *row);
/* Whether a rival failed worse than the leader on the same work. */
bool fails_more(const struct standing *rival);

#endif
