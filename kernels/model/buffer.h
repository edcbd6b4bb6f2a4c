/* Memory whose size the user chooses. */
#ifndef KERNELS_MODEL_BUFFER_H
#define KERNELS_MODEL_BUFFER_H

#include "kernels/base/problem.h"

#include <stdint.h>

/* Page-aligned, never NULL on success, and released with free. */
int buffer_allocate(int64_t bytes, char **buffer, struct problem *problem);
/* Makes sure that a read which moves nothing cannot pass for a correct one. */
void buffer_poison(void *buffer, int64_t bytes);

/* Grows on demand and is kept between passes, so that only the first one pays for fresh pages. */
struct workspace {
    char *data;
    int64_t bytes;
};

/* Growing discards the contents. */
int workspace_reserve(struct workspace *workspace, int64_t bytes, struct problem *problem);
void workspace_free(struct workspace *workspace);

#endif
