/* The search of `bench tune`: tries one tunable after another, and drops slow values early. */
#ifndef BENCH_TOOLS_TUNE_SEARCH_H
#define BENCH_TOOLS_TUNE_SEARCH_H

#include "bench/run/driver/trials.h"

/* The fastest correct cases. Either may be the default, or NULL if nothing works. */
struct tune_winners {
    const struct measurement *overall;
    const struct measurement *same_program; /* only if `overall` needs a change to the program */
};

/* Searches from the cases that `run` has, the first being the default, until the tunables run out
 * or the run must stop. `end` is when the confirmation must be over, on the clock of clock_now, and
 * the search leaves it time for `rounds` rounds. */
struct tune_winners tune_search(struct run *run, const struct config *config, double end,
                                int rounds);

#endif
