/* The variables of launchers and workers, as lists of "NAME=value". */
#ifndef BENCH_LAUNCH_ENVIRONMENT_H
#define BENCH_LAUNCH_ENVIRONMENT_H

#include "bench/launch/placement.h"

/* Ours without what an outer launcher put there, which would mislead the inner one. */
void environment_for_launcher(const struct allocation *allocation, struct strings *variables);
/* Those of them that bear on MPI or I/O. */
void environment_of_interest(const struct allocation *allocation, struct strings *variables);
/* Whether NAME=VALUE changes how the stack moves data. */
bool environment_is_tuning(const char *entry);

/* What a case's components, `mca` and `env` ask for. STATUS_SKIPPED for a missing component. */
int environment_of_case(const struct spec *spec, struct strings *variables,
                        struct problem *problem);
/* What bench adds so that a launch works here, unless the case or the user has set it. */
void environment_additions(const struct allocation *allocation, const struct spec *spec,
                           const struct placement *placement, const struct strings *of_case,
                           struct strings *added);

/* Replaces an entry of the same name. */
void environment_put(struct strings *variables, const char *entry);

#endif
