/* The variables of launchers and workers, as lists of "NAME=value". */
#ifndef BENCH_RUN_LAUNCH_ENVIRONMENT_H
#define BENCH_RUN_LAUNCH_ENVIRONMENT_H

#include "bench/run/launch/allocation.h"

/* Ours without what the launcher of bench itself put there, which would mislead a nested one. */
void environment_for_launcher(const struct allocation *allocation, struct strings *variables);
/* Those of them that bear on MPI or I/O. */
void environment_of_interest(const struct allocation *allocation, struct strings *variables);
/* Whether NAME=VALUE changes how the stack moves data. */
bool environment_is_tuning(const char *entry);

/* What bench adds so that a launch works here, unless the case or the user has set it. */
void environment_additions(const struct allocation *allocation, const struct spec *spec,
                           const struct placement *placement, const struct strings *of_case,
                           struct strings *added);

#endif
