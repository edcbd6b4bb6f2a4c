/* The search of `bench tune`: turns one knob after another, and drops losers early. */
#ifndef BENCH_TUNE_RACE_H
#define BENCH_TUNE_RACE_H

#include "bench/driver/variant.h"

/* Searches from the cases that `run` has, the first being the default, until the knobs run out or
 * the run must stop. `end` is when the confirmation must be over, on the clock of clock_now, and
 * the search leaves it time for `rounds` rounds. Returns the fastest correct case, or NULL. */
struct measurement *race_search(struct run *run, const struct config *config, double end,
                                int rounds);

#endif
