/* Which hazards a recorded program may meet. A rule errs towards yes: only a use that the calls
 * rule out is left out. */
#ifndef BENCH_TOOLS_RECORD_HAZARD_USES_H
#define BENCH_TOOLS_RECORD_HAZARD_USES_H

#include "kernels/base/text.h"

/* `uses` is a set of hazards, for all of the jobs. It holds only if their activity is complete. */
int hazard_uses_find(const struct strings *jobs, unsigned *uses, struct problem *problem);

#endif
