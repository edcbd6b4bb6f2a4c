/* A tuned case, as what to do in a job script and in a program. */
#ifndef BENCH_TOOLS_TUNE_INSTRUCTIONS_H
#define BENCH_TOOLS_TUNE_INSTRUCTIONS_H

#include "bench/tools/tune/tuning.h"

/* Runs the hazards that are still due, and says so if the case is unsafe. */
struct safety confirm_safety(struct tuning *tuning, const struct measurement *tuned);
/* Writes settings`suffix`.sh, romio-hints`suffix`.txt if that needs one, and the case as
 * tuned`suffix`.yaml, and prints what to do. Returns false, and writes nothing, if the case is
 * unsafe. */
bool give_instructions(struct tuning *tuning, const struct measurement *tuned, const char *suffix);
/* For when there is no gain: a job script that sources settings.sh must find one all the same. */
void keep_default(struct tuning *tuning);

#endif
