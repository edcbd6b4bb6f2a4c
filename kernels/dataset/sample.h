/* `pattern: sample:FILE:VARIABLE`: a window of a user's variable, repeated over the array. Trailing
 * axes meet trailing axes. A variable with more axes than the array has its leading ones joined. */
#ifndef KERNELS_DATASET_SAMPLE_H
#define KERNELS_DATASET_SAMPLE_H

#include "kernels/base/checked.h"
#include "kernels/dataset/context.h"

#define SAMPLE_WINDOW_BYTES (256 * MIB)

/* Collective. Rank 0 reads the window and broadcasts it. The caller frees `pattern->sample`. */
int sample_load(struct kernel_context *context, bool filtered, struct pattern *pattern);

/* Whether a box of this shape holds some of the window twice. */
bool sample_repeats_in(const struct pattern *pattern, const struct shape *shape);

#endif
