/* An array cut into equal tiles, smaller at the far edges, numbered in row-major order. Chunks are
 * tiles, and so are the bounded pieces of aggregation and verification. */
#ifndef KERNELS_MODEL_TILING_H
#define KERNELS_MODEL_TILING_H

#include "kernels/model/box.h"

struct tiling {
    struct shape shape; /* of the array */
    struct shape tile;
    struct box grid; /* one element for each tile */
};

struct tiling tiling_make(const struct shape *shape, const struct shape *tile);
/* Tiles that are runs of whole `unit`s in row-major order, of at most `limit` elements unless one
 * unit has more. With a unit of one element, each tile is contiguous. */
struct tiling tiling_in_runs(const struct shape *shape, const struct shape *unit, int64_t limit);

int64_t tiling_count(const struct tiling *tiling);
struct box tiling_at(const struct tiling *tiling, const int64_t *grid_point);
/* Empty for an index past the last. */
struct box tiling_tile(const struct tiling *tiling, int64_t index);
/* The part of the grid whose tiles meet `box`. */
struct box tiling_touched(const struct tiling *tiling, const struct box *box);
/* A range of tile numbers that includes those of the elements `first` to `last`, in the array's
 * order. Where tiles are contiguous, it has no others. */
struct box tiling_range(const struct tiling *tiling, int64_t first, int64_t last);
/* The tiles whose first element lies in `box`. Boxes that tile the array still do after this. */
struct box tiling_snap(const struct tiling *tiling, const struct box *box);
/* Elements before `tile`, when tiles are stored one after another without padding. */
int64_t tiling_offset(const struct tiling *tiling, const struct box *tile);

#endif
