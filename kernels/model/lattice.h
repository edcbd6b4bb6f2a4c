/* Every n-th element along each axis, counted from the array's corner. A lattice is a box whose
 * start is its first element, and whose shape counts elements, as strided calls take it. */
#ifndef KERNELS_MODEL_LATTICE_H
#define KERNELS_MODEL_LATTICE_H

#include "kernels/model/region.h"

/* The elements that lie in `block`. With none, it starts at the array's corner. */
struct box lattice_in(const struct box *block, const struct shape *stride);
/* A lattice is also one plain box for each index along its strided axes. */
int64_t lattice_box_count(const struct box *lattice, const struct shape *stride);
struct box lattice_box(const struct box *lattice, const struct shape *stride, int64_t index);
/* The caller frees it. */
struct region lattice_region(const struct box *lattice, const struct shape *stride,
                             const struct shape *array);

#endif
