/* What a proof comes to: each case's output, the verdict, and the state of the user's files. */
#ifndef BENCH_TOOLS_TRY_CONCLUSION_H
#define BENCH_TOOLS_TRY_CONCLUSION_H

#include "bench/tools/try/proof.h"

/* Finishes the run, prints, and leaves settings.sh. Returns the candidate that is advised, which
 * may be the program's own. */
const struct candidate *proof_conclude(struct proof *proof);

#endif
