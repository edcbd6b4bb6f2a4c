/* The search of `bench shrink`. */
#ifndef BENCH_SHRINK_REDUCTION_H
#define BENCH_SHRINK_REDUCTION_H

#include "bench/driver/variant.h"

enum outcome {
    OUTCOME_SAME,    /* fails in the same way */
    OUTCOME_PASSES,  /* in every try */
    OUTCOME_OTHER,   /* fails in another way */
    OUTCOME_UNKNOWN, /* cannot run, or there was no time */
};

struct attempt {
    enum outcome outcome;
    struct measurement *measurement; /* the try that decided; NULL for a case that cannot exist */
};

struct reduction {
    struct run *run;
    enum status status; /* of the failure */
    const char *reason;

    int first_tries, first_failures; /* of the case as it was given */
    int last_tries, last_failures;   /* of the smallest */
    bool intermittent;
    struct measurement *original; /* the first try that failed; NULL if none did */
    struct measurement *smallest;
    struct measurement *nearest_pass; /* a little smaller than that; or NULL */
    bool cut_short;                   /* by the budget */
    struct attempt *changes;          /* single changes to the smallest */
    size_t change_count;
};

/* Fills in everything after `reason`. */
void reduction_search(struct reduction *reduction, const struct variant *failing);

/* attempt.c. Tries once, or several times if the failure is intermittent. */
struct attempt reduction_attempt(struct reduction *reduction, const struct variant *variant);
/* Whether two reasons of one status describe the same fault. */
bool same_failure(enum status status, const char *a, const char *b);
/* Try `number` of the variant, from 1. A try that was made before is not made again. */
struct attempt reduction_try(struct reduction *reduction, const struct variant *variant,
                             int number);

/* changes.c: tries single changes to the smallest case. */
void reduction_try_changes(struct reduction *reduction);

/* write_up.c: prints the findings, and writes minimal.yaml and report.md into the run's folder. */
void reduction_write_up(const struct reduction *reduction, FILE *out);

#endif
