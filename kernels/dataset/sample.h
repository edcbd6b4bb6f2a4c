/* `pattern: sample:FILE:VARIABLE`: a window of a user's variable, repeated over the array. Trailing
 * axes meet trailing axes. A variable with more axes than the array has its leading ones joined. */
#ifndef KERNELS_DATASET_SAMPLE_H
#define KERNELS_DATASET_SAMPLE_H

#include "kernels/base/checked.h"
#include "kernels/dataset/context.h"

#define SAMPLE_WINDOW_BYTES (256 * MIB)

/* Collective. The case's pattern over an array of `shape`, with its sample if it has one. */
int pattern_create(struct kernel_context *context, const struct spec *spec,
                   const struct shape *shape, struct pattern *pattern);
void pattern_free(struct pattern *pattern);

/* Whether each record has a buffer of its own, for the sample's record of that number. That is how
 * an imported workload writes its file's own values. */
bool samples_each_record(const struct spec *spec);

#endif
