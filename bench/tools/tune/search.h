/* The search of `bench tune`: tries the remedies step by step, and drops slow ones early. */
#ifndef BENCH_TOOLS_TUNE_SEARCH_H
#define BENCH_TOOLS_TUNE_SEARCH_H

#include "bench/tools/tune/tuning.h"

/* The fastest cases that work and may be advised. Either may be the default, or NULL. */
struct tune_winners {
    const struct measurement *overall;
    const struct measurement *same_program; /* only if `overall` needs a change to the program */
};

/* Goes on until the steps run out, or the time that is left is needed for the confirmation. */
struct tune_winners tune_search(struct tuning *tuning);

/* The cases that beat the default and need no change to the program, the fastest first, without
 * those that are known to be unsafe. The caller frees `items`. */
struct measurements search_runners_up(struct tuning *tuning);
/* How many settings it tried, which failed, and which were faster than `winner` but are unsafe. */
void search_print(struct tuning *tuning, const struct measurement *winner);

#endif
