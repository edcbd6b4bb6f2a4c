/* The answers of a run: what fails, the verdict on each axis, what each target can take, and what
 * to do next. They end the run, and open its report. answers.c only puts them into words. */
#ifndef BENCH_VERDICT_ANSWERS_ANSWERS_H
#define BENCH_VERDICT_ANSWERS_ANSWERS_H

#include "bench/verdict/answers/failures.h"
#include "bench/verdict/answers/next_steps.h"

/* Its strings are interned. */
struct answer {
    const char *kind; /* "failure", "axis", "declined" (an axis), "target" or "note" */
    const char *topic, *text;
    const char *detail; /* for whoever will debug it, or NULL */
};

struct answers {
    struct faults faults;
    struct choices choices;
    struct target_summary *targets;
    size_t target_count;
    struct next_steps steps;
    struct answer *lines; /* all but the steps, in words */
    size_t line_count;
};

/* `answers` starts zeroed. `cases` are some or all of the run's. */
void answers_make(const struct results *run, const struct result_list *cases,
                  struct answers *answers);
void answers_free(struct answers *answers);

void answers_print(const struct answers *answers, FILE *out);
/* Into an open object. */
void answers_add_members(const struct answers *answers, struct text *json);

/* Prints the answers of a run unless `out` is NULL, and leaves settings.sh in its folder. */
int answers_end_run(const struct results *run, FILE *out, struct problem *problem);

#endif
