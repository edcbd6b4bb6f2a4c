/* The search of `bench shrink`: the smallest case that still fails, and what avoids the failure. It
 * assumes that a larger case fails if a smaller one does. Where that is not so, its result still
 * fails but may not be the smallest. */
#ifndef BENCH_TOOLS_SHRINK_MINIMIZE_H
#define BENCH_TOOLS_SHRINK_MINIMIZE_H

#include "bench/case/results/reader.h"
#include "bench/run/driver/trials.h"

enum outcome {
    OUTCOME_SAME,    /* fails in the same way */
    OUTCOME_PASSES,  /* in every try */
    OUTCOME_UNSAFE,  /* the same, but with a setting that must not be advised */
    OUTCOME_OTHER,   /* fails in another way */
    OUTCOME_UNKNOWN, /* cannot run, or there was no time */
};

struct attempt {
    enum outcome outcome;
    struct measurement *measurement; /* the try that decided; NULL for a case that cannot exist */
    const char *danger;              /* sentences on its safety, or NULL */
};

struct shrink_search {
    struct run *run;
    const struct result *recorded; /* the failure to look for */

    int first_tries, first_failures; /* of the case as it was given */
    int last_tries, last_failures;   /* of the smallest */
    bool intermittent;
    int short_tries; /* of the first ones, with fewer samples than later; they are not used again */
    int tries_each;  /* that a case must pass */
    struct measurement *original; /* a try of the given case that failed; NULL if none did */
    struct measurement *smallest;
    struct measurement *nearest_pass; /* a little smaller than that; or NULL */
    bool cut_short;                   /* by the budget */
    struct attempt *changes;          /* single changes to the smallest */
    size_t change_count;
};

/* Fills in everything after `recorded`. */
void minimize(struct shrink_search *search, const struct variant *failing);

/* Whether two failures come from the same fault. */
bool same_failure(const struct failure *a, const struct failure *b);

#endif
