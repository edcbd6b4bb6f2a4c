#include "kernels/model/region.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct region region_of_box(const struct box *box)
{
    return (struct region){.box = *box};
}

static int64_t run_end(struct flat_run run)
{
    return run.start + run.count;
}

static int by_start(const void *a, const void *b)
{
    int64_t left = ((const struct flat_run *)a)->start, right = ((const struct flat_run *)b)->start;
    return (left > right) - (left < right);
}

struct region region_of_runs(const struct shape *shape, struct flat_run *runs, int64_t count)
{
    int64_t sorted = 1, kept = 0;
    while (sorted < count && runs[sorted - 1].start <= runs[sorted].start)
        sorted++;
    if (sorted < count)
        qsort(runs, (size_t)count, sizeof *runs, by_start);
    for (int64_t i = 0; i < count; i++) {
        struct flat_run *last = kept ? &runs[kept - 1] : NULL;
        if (last && runs[i].start <= run_end(*last))
            last->count = size_max(last->count, run_end(runs[i]) - last->start);
        else if (runs[i].count)
            runs[kept++] = runs[i];
    }
    int64_t *offsets = xcalloc((size_t)kept + 1, sizeof *offsets);
    for (int64_t i = 0; i < kept; i++)
        offsets[i + 1] = offsets[i] + runs[i].count;
    return (struct region){box_whole(shape), xrealloc(runs, (size_t)kept + 1, sizeof *runs),
                           offsets, kept};
}

void region_free(struct region *region)
{
    free(region->runs);
    free(region->offsets);
    *region = (struct region){0};
}

int64_t region_elements(const struct region *region)
{
    return region_has_runs(region) ? region->offsets[region->run_count] - region->offsets[0]
                                   : box_elements(&region->box);
}

struct region region_step(const struct region *region, int64_t step, int64_t steps)
{
    if (!region_has_runs(region))
        return (struct region){.box = box_slice(&region->box, 0, step, steps)};
    struct box all = {.shape = {1, {region->run_count}}}, some = box_slice(&all, 0, step, steps);
    return (struct region){region->box, region->runs + some.start[0],
                           region->offsets + some.start[0], some.shape.size[0]};
}

int64_t region_offset(const struct region *region, const struct region *step)
{
    if (region_has_runs(region))
        return step->offsets[0] - region->offsets[0];
    return box_elements(&step->box) ? box_offset(&region->box, step->box.start) : 0;
}

/* The largest box that starts where the run does and lies within it. */
static struct box first_box_of(const struct shape *shape, struct flat_run run)
{
    struct box box = {.shape = shape_of_ones(shape->dims)};
    for (int axis = shape->dims - 1; axis >= 0; axis--) {
        box.start[axis] = run.start % shape->size[axis];
        run.start /= shape->size[axis];
    }
    for (int axis = shape->dims - 1; axis >= 0; axis--) {
        box.shape.size[axis] = size_min(run.count, shape->size[axis] - box.start[axis]);
        if (box.shape.size[axis] < shape->size[axis])
            break;
        run.count /= shape->size[axis];
    }
    return box;
}

/* Adds `next` to `box`, if together they are a box whose order is the one and then the other. */
static bool box_absorb(struct box *box, const struct box *next)
{
    int joint = 0;
    while (joint < box->shape.dims - 1 && box->start[joint] == next->start[joint] &&
           box->shape.size[joint] == 1 && next->shape.size[joint] == 1)
        joint++;
    if (box->start[joint] + box->shape.size[joint] != next->start[joint])
        return false;
    for (int axis = joint + 1; axis < box->shape.dims; axis++)
        if (box->start[axis] != next->start[axis] ||
            box->shape.size[axis] != next->shape.size[axis])
            return false;
    box->shape.size[joint] += next->shape.size[joint];
    return true;
}

/* Rows grow into planes and planes into cubes, so a box for each axis may still be growing. */
struct growing_boxes {
    struct box boxes[MAX_DIMS + 1];
    int count;
    int64_t offset;
};

static int visit_oldest(struct growing_boxes *growing, box_visitor *visit, void *argument)
{
    int result = visit(growing->boxes, growing->offset, argument);
    growing->offset += box_elements(growing->boxes);
    memmove(growing->boxes, growing->boxes + 1, (size_t)--growing->count * sizeof(struct box));
    return result;
}

int region_visit(const struct region *region, box_visitor *visit, void *argument)
{
    if (!region_has_runs(region))
        return box_elements(&region->box) ? visit(&region->box, 0, argument) : 0;
    struct growing_boxes growing = {0};
    struct box *boxes = growing.boxes;
    for (int64_t i = 0; i < region->run_count; i++) {
        for (struct flat_run run = region->runs[i]; run.count > 0;) {
            boxes[growing.count] = first_box_of(&region->box.shape, run);
            int64_t taken = box_elements(&boxes[growing.count++]);
            run = (struct flat_run){run.start + taken, run.count - taken};
            while (growing.count > 1 &&
                   box_absorb(&boxes[growing.count - 2], &boxes[growing.count - 1]))
                growing.count--;
            if (growing.count > region->box.shape.dims && visit_oldest(&growing, visit, argument))
                return -1;
        }
    }
    while (growing.count > 0)
        if (visit_oldest(&growing, visit, argument))
            return -1;
    return 0;
}

static int count_box(const struct box *box, int64_t offset, void *count)
{
    (void)box;
    (void)offset;
    ++*(int64_t *)count;
    return 0;
}

int64_t region_box_count(const struct region *region)
{
    int64_t count = 0;
    region_visit(region, count_box, &count);
    return count;
}

/* The first run, from `low` on, that ends after `position`. */
static int64_t find_run(const struct region *region, int64_t low, int64_t position)
{
    for (int64_t high = region->run_count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (run_end(region->runs[middle]) > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

size_t region_overlaps(const struct region *region, const struct box *box,
                       struct overlap **overlaps)
{
    size_t count = 0;
    *overlaps = NULL;
    if (!box_elements(box))
        return 0;
    int outer_axes;
    int64_t length = box_run_length(box, &region->box.shape, &outer_axes), in_box = 0, first = 0;
    struct box at = *box;
    do {
        int64_t start = box_offset(&region->box, at.start), end = start + length;
        first = find_run(region, first, start);
        for (int64_t i = first; i < region->run_count && region->runs[i].start < end; i++) {
            struct flat_run run = region->runs[i];
            int64_t from = size_max(start, run.start);
            *APPEND(*overlaps, count) =
                (struct overlap){region->offsets[i] - region->offsets[0] + from - run.start,
                                 in_box + from - start, size_min(end, run_end(run)) - from};
        }
        in_box += length;
    } while (first < region->run_count && box_advance(box, outer_axes, at.start));
    return count;
}
