/* The verdicts on a run's axes. They are made one after the other, so that together they give
 * settings that ran together, and that may be advised. */
#ifndef BENCH_VERDICT_COMPARE_CHOICES_H
#define BENCH_VERDICT_COMPARE_CHOICES_H

#include "bench/verdict/compare/ranking.h"

/* The tunables that the verdicts advise. */
struct recommendation {
    /* Also those that the winners had throughout, since the verdicts hold for those. "" for none.
     */
    const char *values[PARAM_COUNT];
    struct param_set chosen;  /* by a verdict */
    struct result_list cases; /* that ran with them */
    const char *condition; /* a choice that no script can make, and that they hold for; or NULL */
    struct safety safety;  /* of `values`, if any were chosen */
};

/* Starts zeroed. */
struct choices {
    struct ranking *rankings; /* one without a rival is of an axis whose other values never ran */
    size_t count;
    struct param_set unpaired; /* choices that varied only together with others */
    struct recommendation recommendation;
    struct refusals *refusals;
};

/* `cases` are some or all of the run's. */
void choose_all(const struct results *run, const struct result_list *cases,
                struct choices *choices);
/* One ranking, with the verdict that choose_all gives on that axis. Call choices_free either way.
 */
int choose_one(const struct results *run, const struct result_list *cases,
               const struct question *question, struct choices *choices, struct problem *problem);
void choices_free(struct choices *choices);
bool has_choice(const struct choices *choices);
/* More rounds and the gates are for the choices, unless the run has none. */
bool is_decisive(const struct choices *choices, const struct ranking *ranking);

#endif
