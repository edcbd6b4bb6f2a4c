/* What to do with verdicts: the lines to paste, and the command that would settle the rest. */
#ifndef BENCH_VERDICT_ANSWERS_NEXT_STEPS_H
#define BENCH_VERDICT_ANSWERS_NEXT_STEPS_H

#include "bench/verdict/compare/ranking.h"

#include <stdio.h>

/* Its strings are interned, and NULL where there is nothing to say. */
struct next_steps {
    const char *settings;                 /* shell lines that apply the recommended values */
    size_t failures;                      /* of the cases that ran with those settings */
    const char *caveat;                   /* " (with target=tmp; 1 case leaked)", or "" */
    const char *command, *command_is_for; /* the latter names axes: "io and pml" */
};

/* Of two recommendations that no case ran together, the earlier counts. */
struct next_steps find_next_steps(const struct results *run, const struct result_list *cases,
                                  const struct ranking *rankings, size_t count);
void next_steps_print(const struct next_steps *steps, FILE *out);
/* Adds `settings` and `command` to an open object. */
void next_steps_add_members(const struct next_steps *steps, struct text *json);
/* A file for a job script to source. With nothing to set, it says so in a comment. */
void next_steps_add_script(const struct next_steps *steps, struct text *script);

#endif
