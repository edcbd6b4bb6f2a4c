/* The hints of a replayed call: the program's own, over the case's. */
#ifndef KERNELS_REPLAY_HINTS_H
#define KERNELS_REPLAY_HINTS_H

#include "kernels/dataset/context.h"

/* Whether a recorded hint is passed on. Only those are that tune transfers and name no place. */
bool hint_is_harmless(const char *key, const char *value);

/* `recorded` is the text of a CALLS_HINT, or NULL. Free the result unless it is MPI_INFO_NULL. */
int hints_for_open(struct kernel_context *context, const char *recorded, MPI_Info *hints);
/* For a later call on the file. A library hands back there what MPI-IO told it of the file, so its
 * hints give way to the case's. */
int hints_for_change(struct kernel_context *context, const char *recorded, bool by_library,
                     MPI_Info *hints);

#endif
