/* `bench compare` pair by pair, within a run or between two. */
#ifndef BENCH_VERDICT_COMPARE_COMPARISON_H
#define BENCH_VERDICT_COMPARE_COMPARISON_H

#include "bench/verdict/compare/choices.h"
#include "bench/verdict/compare/gate.h"

/* What one pair shows. */
struct finding {
    struct pair pair;
    const char *values[PARAM_COUNT]; /* the other's, or the baseline's where those are empty */
    struct contrast contrast;        /* of bandwidths, or of times where there are no bytes */
    int rounds_needed;               /* to settle an unclear verdict, or 0 */
    enum gate gate;
    bool rounds_would_tell; /* a gate that cannot tell could, given enough rounds */
};

/* Starts zeroed, but for its first three members. */
struct comparison {
    struct question question; /* has one axis, or between runs perhaps none */
    double limit;             /* --fail-slower, as a share; 0 for no gate */
    /* Within a run: the verdict on the question, where the caller has it already. */
    const struct ranking *ranking;

    const char *folders[SIDES];
    struct pairs pairs;
    struct finding *findings;
    size_t count;
    struct param_set shown;        /* the parameters that tell the findings apart */
    struct result_list skipped;    /* cases whose pair is left out for that reason */
    struct result_list unpaired;   /* cases that ran, and have no partner */
    struct checks unpaired_checks; /* for those, between runs: a lost Lustre, or a failure */

    struct choices choices; /* that own the ranking otherwise */
    struct verdict verdict; /* over all pairs */
    struct safety safety;   /* of what is advised, or of the tunables that --best names */
};

/* Both fail when there are no pairs: call comparison_free either way. */
int compare_within(const struct results *run, const struct result_list *cases,
                   struct comparison *comparison, struct problem *problem);
/* `old` and `new` are places in `all_runs` and `lists`. */
int compare_between(const struct results *all_runs, const struct result_list *lists, size_t old,
                    size_t new, struct comparison *comparison, struct problem *problem);
void comparison_free(struct comparison *comparison);

/* Whether the sides are alike but for the content of a workload or map of the same name. */
bool input_has_changed(const struct pair *pair);
/* The tunables of a side under --best, but for the axis. Interned. */
const char *winning_tunables(const struct question *question, const struct result *side);

#endif
