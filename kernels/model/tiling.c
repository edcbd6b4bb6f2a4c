#include "kernels/model/tiling.h"

#include "kernels/base/checked.h"

struct tiling tiling_make(const struct shape *shape, const struct shape *tile)
{
    struct tiling tiling = {*shape, shape_clip(tile, shape), box_whole(shape)};
    for (int axis = 0; axis < shape->dims; axis++)
        tiling.grid.shape.size[axis] = divide_up(shape->size[axis], tiling.tile.size[axis]);
    return tiling;
}

struct tiling tiling_in_runs(const struct shape *shape, const struct shape *unit, int64_t limit)
{
    struct shape tile = shape_clip(unit, shape);
    for (int axis = shape->dims - 1; axis >= 0; axis--) {
        int64_t units = size_max(1, limit / shape_elements(&tile));
        tile.size[axis] = size_min(shape->size[axis], size_mul(tile.size[axis], units));
        if (tile.size[axis] < shape->size[axis])
            break;
    }
    return tiling_make(shape, &tile);
}

int64_t tiling_count(const struct tiling *tiling)
{
    return box_elements(&tiling->grid);
}

struct box tiling_at(const struct tiling *tiling, const int64_t *grid_point)
{
    struct box tile = box_whole(&tiling->tile);
    for (int axis = 0; axis < tile.shape.dims; axis++) {
        tile.start[axis] = grid_point[axis] * tiling->tile.size[axis];
        tile.shape.size[axis] =
            size_min(tiling->tile.size[axis], tiling->shape.size[axis] - tile.start[axis]);
    }
    return tile;
}

struct box tiling_tile(const struct tiling *tiling, int64_t index)
{
    if (index >= tiling_count(tiling))
        return (struct box){.shape.dims = tiling->shape.dims};
    int64_t point[MAX_DIMS] = {0};
    for (int axis = tiling->shape.dims - 1; axis >= 0; axis--) {
        point[axis] = index % tiling->grid.shape.size[axis];
        index /= tiling->grid.shape.size[axis];
    }
    return tiling_at(tiling, point);
}

struct box tiling_touched(const struct tiling *tiling, const struct box *box)
{
    struct box touched = {.shape.dims = box->shape.dims};
    for (int axis = 0; box_elements(box) && axis < box->shape.dims; axis++) {
        int64_t tile = tiling->tile.size[axis];
        touched.start[axis] = box->start[axis] / tile;
        touched.shape.size[axis] =
            divide_up(box->start[axis] + box->shape.size[axis], tile) - touched.start[axis];
    }
    return touched;
}

struct box tiling_snap(const struct tiling *tiling, const struct box *box)
{
    struct box snapped = *box;
    for (int axis = 0; axis < box->shape.dims; axis++) {
        int64_t tile = tiling->tile.size[axis], limit = tiling->shape.size[axis];
        int64_t end = size_min(limit, round_up(box->start[axis] + box->shape.size[axis], tile));
        snapped.start[axis] = size_min(limit, round_up(box->start[axis], tile));
        snapped.shape.size[axis] = end - snapped.start[axis];
    }
    return box_elements(&snapped) ? snapped : (struct box){.shape.dims = box->shape.dims};
}

int64_t tiling_offset(const struct tiling *tiling, const struct box *tile)
{
    int64_t offset = 0, thickness = 1;
    for (int axis = 0; axis < tile->shape.dims; axis++) {
        offset = offset * tiling->shape.size[axis] + tile->start[axis] * thickness;
        thickness *= tile->shape.size[axis];
    }
    return offset;
}

struct box tiling_range(const struct tiling *tiling, int64_t first, int64_t last)
{
    int64_t low = 0, high = 0, stride = shape_elements(&tiling->shape);
    bool apart = false, mixed = false;
    for (int axis = 0; axis < tiling->shape.dims; axis++) {
        int64_t size = tiling->shape.size[axis], tile = tiling->tile.size[axis];
        stride /= size;
        int64_t from = mixed ? 0 : first / stride % size;
        int64_t to = mixed ? size - 1 : last / stride % size;
        low = low * tiling->grid.shape.size[axis] + from / tile;
        high = high * tiling->grid.shape.size[axis] + to / tile;
        /* Tiles of several indices put the later axes out of the array's order. */
        apart |= from != to;
        mixed |= apart && tile > 1;
    }
    return (struct box){{1, {high - low + 1}}, {low}};
}
