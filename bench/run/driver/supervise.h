/* Starts launches, follows them, and finds the case to blame when one fails. */
#ifndef BENCH_RUN_DRIVER_SUPERVISE_H
#define BENCH_RUN_DRIVER_SUPERVISE_H

#include "bench/run/driver/run.h"

/* Equal for cases that can run in one launch. Interned. */
const char *batch_key(const struct measurement *measurement);
/* Gives cases of one key their turn in a round, in as many launches as their failures make it take.
 */
void supervise_batch(struct run *run, const struct measurements *batch);

#endif
