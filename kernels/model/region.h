/* A rank's part of an array: one box, or runs. Its buffer holds the elements in the array's order.
 */
#ifndef KERNELS_MODEL_REGION_H
#define KERNELS_MODEL_REGION_H

#include "kernels/model/box.h"

/* Elements that follow each other in a row-major array. A run may cross rows. */
struct flat_run {
    int64_t start, count;
};

struct region {
    struct box box;        /* the elements; with runs, the whole array */
    struct flat_run *runs; /* rising, and none touches the next */
    int64_t *offsets;      /* of each run in the buffer, and of the end; NULL for a box */
    int64_t run_count;
};

struct region region_of_box(const struct box *box);
/* Takes over `runs`, which may be in any order and may overlap. */
struct region region_of_runs(const struct shape *shape, struct flat_run *runs, int64_t count);
void region_free(struct region *region);

static inline bool region_has_runs(const struct region *region)
{
    return region->offsets != NULL;
}

int64_t region_elements(const struct region *region);

/* One of `steps` successive parts: a slice along the first axis, or an equal number of the runs.
 * It borrows from the region. */
struct region region_step(const struct region *region, int64_t step, int64_t steps);
/* The elements of the region that come before such a part. */
int64_t region_offset(const struct region *region, const struct region *step);

/* `offset` is the box's place in the region's buffer. Any result but 0 ends the visit. */
typedef int box_visitor(const struct box *box, int64_t offset, void *argument);
/* Visits the region in order, as few boxes, none of them empty. */
int region_visit(const struct region *region, box_visitor *visit, void *argument);
int64_t region_box_count(const struct region *region);

/* Elements that are contiguous both in a region's buffer and in one that holds a box. */
struct overlap {
    int64_t in_region, in_box, count;
};

/* For a region with runs. Returns how many there are, in order. The caller frees them. */
size_t region_overlaps(const struct region *region, const struct box *box,
                       struct overlap **overlaps);

#endif
