/* What a proof comes to: each case's output, the verdict, and the state of the user's files. */
#ifndef BENCH_TOOLS_TRY_CONCLUSION_H
#define BENCH_TOOLS_TRY_CONCLUSION_H

#include "bench/tools/try/outcome.h"
#include "bench/tools/try/proof.h"

/* Finishes the run, prints, and leaves settings.sh. Of the outcome, it sets `folder`, `advised`,
 * `refused` and `unwanted`. */
struct try_outcome proof_conclude(struct proof *proof);

#endif
