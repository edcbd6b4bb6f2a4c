/* The run that holds a search, and measures its winners afresh against the default. */
#ifndef BENCH_TOOLS_TUNE_CONFIRMATION_H
#define BENCH_TOOLS_TUNE_CONFIRMATION_H

#include "bench/tools/tune/search.h"
#include "bench/verdict/compare/verdict.h"

/* Makes both runs from `tuning->config`. Fails with a skip status if the workload cannot run here.
 * Call tuning_finish either way, which frees them and passes on any failure to write. */
int tuning_start(struct tuning *tuning, const char *folder, const struct strings *call,
                 struct problem *problem);
void tuning_finish(struct tuning *tuning, struct problem *problem);

/* The search's figures are biased by picking the best, so only fresh rounds count. Prints their
 * table, and returns the winners' fresh measurements, with NULL in place of the default. */
struct tune_winners tuning_confirm(struct tuning *tuning, struct tune_winners winners);
/* On one of those. */
enum decision tuning_print_verdict(struct tuning *tuning, const struct measurement *tuned);
void tuning_print_no_winner(const struct tuning *tuning);
bool default_works(const struct tuning *tuning);

#endif
