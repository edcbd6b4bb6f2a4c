/* The search of `bench tune`: tries one tunable after another, and drops slow values early. */
#ifndef BENCH_TUNE_SEARCH_H
#define BENCH_TUNE_SEARCH_H

#include "bench/driver/variant.h"

/* Searches from the cases that `run` has, the first being the default, until the tunables run out
 * or the run must stop. `end` is when the confirmation must be over, on the clock of clock_now, and
 * the search leaves it time for `rounds` rounds. Returns the fastest correct case, or NULL. */
struct measurement *tune_search(struct run *run, const struct config *config, double end,
                                int rounds);

#endif
