#include "kernels/model/lattice.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

struct box lattice_in(const struct box *block, const struct shape *stride)
{
    struct box lattice = *block;
    for (int axis = 0; axis < block->shape.dims; axis++) {
        int64_t step = stride->size[axis], first = divide_up(block->start[axis], step);
        lattice.start[axis] = first * step;
        lattice.shape.size[axis] =
            divide_up(block->start[axis] + block->shape.size[axis], step) - first;
    }
    return box_elements(&lattice) ? lattice : (struct box){.shape.dims = block->shape.dims};
}

int64_t lattice_box_count(const struct box *lattice, const struct shape *stride)
{
    int64_t count = 1;
    for (int axis = 0; axis < stride->dims; axis++)
        count = size_mul(count, stride->size[axis] > 1 ? lattice->shape.size[axis] : 1);
    return count;
}

struct box lattice_box(const struct box *lattice, const struct shape *stride, int64_t index)
{
    struct box box = *lattice;
    for (int axis = stride->dims - 1; axis >= 0; axis--) {
        if (stride->size[axis] == 1)
            continue;
        box.start[axis] += index % lattice->shape.size[axis] * stride->size[axis];
        box.shape.size[axis] = 1;
        index /= lattice->shape.size[axis];
    }
    return box;
}

struct region lattice_region(const struct box *lattice, const struct shape *stride,
                             const struct shape *array)
{
    int last = stride->dims - 1;
    bool whole_rows = stride->size[last] == 1;
    int64_t length = whole_rows ? size_max(lattice->shape.size[last], 1) : 1;
    int64_t count = box_elements(lattice) / length, index[MAX_DIMS] = {0}, point[MAX_DIMS];
    struct flat_run *runs = xcalloc((size_t)count, sizeof *runs);
    struct box whole = box_whole(array), indices = box_whole(&lattice->shape);
    for (int64_t i = 0; i < count; i++, box_advance(&indices, last + !whole_rows, index)) {
        for (int axis = 0; axis <= last; axis++)
            point[axis] = lattice->start[axis] + index[axis] * stride->size[axis];
        runs[i] = (struct flat_run){box_offset(&whole, point), length};
    }
    return region_of_runs(array, runs, count);
}
