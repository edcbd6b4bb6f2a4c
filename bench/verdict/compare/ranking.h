/* `compare --overall`: every combination of values on some axes, ranked over all workloads. */
#ifndef BENCH_VERDICT_COMPARE_RANKING_H
#define BENCH_VERDICT_COMPARE_RANKING_H

#include "bench/verdict/compare/gate.h"
#include "bench/verdict/compare/matchup.h"

struct ranking_request {
    struct axes axes;
    const char *baseline[MOST_AXES]; /* all NULL for the first combination that has partners */
    bool describes; /* the axis is no choice, such as the size: rank by speed, and advise nothing */
    const char *given; /* "io=romio", where the cases are only those with another choice */
};

/* One combination. */
struct standing {
    struct result_list cases;
    const char *name; /* "romio", "romio/ob1" or "steps=4" */
    size_t failures;
    bool is_baseline;
    struct matchup over_baseline; /* the baseline against it */
    struct matchup under_leader;  /* it against the leader, so the speed-up is the leader's */
};

struct ranking {
    struct ranking_request request;
    struct standing *rows; /* best first, so rows[0] is the leader */
    size_t count;
    struct result_list skipped; /* a case of each combination that never ran */
    size_t unpaired;            /* combinations that share no workload with the baseline */

    /* The conclusion. A rival is sound unless it fails more often than the leader. */
    const struct standing *rival; /* the closest sound one, or else the fastest */
    const struct standing *upset; /* one that beats the leader on some workloads, or NULL */
    bool recommended;             /* the leader is the one to use */
    bool undecided;               /* its lead over a sound rival is unclear */
    int rounds_advised;           /* would settle or narrow that; 0 if there is no call for more */
    bool rounds_settle;
};

/* `ranking` starts zeroed. Fails when there is nothing to rank: call ranking_free either way. */
int rank_settings(const struct result_list *cases, const struct ranking_request *request,
                  struct ranking *ranking, struct problem *problem);
void ranking_free(struct ranking *ranking);

/* Whether a rival gave wrong data, or else failed, more often than the leader on the same work. */
bool is_unsound(const struct ranking *ranking, const struct standing *rival);
/* Whether a sound rival may be as fast as the leader. */
bool is_tied(const struct ranking *ranking, const struct standing *rival);

#endif
