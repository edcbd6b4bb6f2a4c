/* Which rank owns which block of an array. */
#ifndef KERNELS_MODEL_DECOMP_H
#define KERNELS_MODEL_DECOMP_H

#include "kernels/model/box.h"

struct decomp {
    enum { DECOMP_ROWS, DECOMP_COLS, DECOMP_BLOCKS, DECOMP_GRID } kind;
    struct shape grid; /* 0 stands for `*` */
};

int decomp_parse(const char *text, struct decomp *decomp, struct text *canonical,
                 struct problem *problem);

/* How many ranks lie along each axis. STATUS_IMPOSSIBLE when a written grid does not fit. */
int decomp_grid(const struct decomp *decomp, int dims, int64_t ranks, struct shape *grid,
                struct problem *problem);

/* Ranks fill the grid in row-major order. Rank 0's block is the largest; others may be empty. */
struct box grid_block(const struct shape *grid, const struct shape *shape, int64_t rank);

#endif
