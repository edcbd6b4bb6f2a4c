/* What to do with verdicts: the lines to paste, and the command that would settle the rest. */
#ifndef BENCH_VERDICT_ANSWERS_NEXT_STEPS_H
#define BENCH_VERDICT_ANSWERS_NEXT_STEPS_H

#include "bench/verdict/compare/ranking_print.h"

/* Its strings are interned, and NULL where there is nothing to say. */
struct next_steps {
    const struct choices *choices;
    const char *settings;                 /* shell lines that apply the recommendation */
    size_t failures;                      /* of the cases that ran with those settings */
    const char *proviso;                  /* " (with target=tmp; 1 case leaked)", or "" */
    const char *command, *command_is_for; /* the latter names axes: "io and pml" */
};

struct next_steps find_next_steps(const struct results *run, const struct choices *choices);
void next_steps_print(const struct next_steps *steps, FILE *out);
/* Adds `settings`, `check` and `command` to an open object. */
void next_steps_add_members(const struct next_steps *steps, struct text *json);
/* A file for a job script to source, with the verdicts as comments. Interned. */
const char *next_steps_script(const struct next_steps *steps);

#endif
