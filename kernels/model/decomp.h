/* Which rank owns which elements of an array. */
#ifndef KERNELS_MODEL_DECOMP_H
#define KERNELS_MODEL_DECOMP_H

#include "kernels/model/region.h"

/* The value of `decomp`. */
struct decomp {
    enum {
        DECOMP_ROWS,
        DECOMP_COLS,
        DECOMP_BLOCKS,
        DECOMP_ROOT,
        DECOMP_GRID,
        DECOMP_DIAGONAL,
        DECOMP_CYCLIC,
        DECOMP_SCATTERED,
        DECOMP_MAP,
    } kind;
    struct shape grid;  /* 0 stands for `*` */
    int64_t run_length; /* of cyclic and scattered */
    const char *map;    /* FILE[:NAME], interned */
};

int decomp_parse(const char *text, struct decomp *decomp, struct text *canonical,
                 struct problem *problem);

/* Whether ranks own runs, and not one box each. */
static inline bool decomp_has_runs(const struct decomp *decomp)
{
    return decomp->kind > DECOMP_GRID;
}

/* How many ranks lie along each axis, which is also what weak scaling multiplies by. Root and maps
 * have one along every axis. STATUS_IMPOSSIBLE when the ranks or the axes do not fit. */
int decomp_grid(const struct decomp *decomp, int dims, int64_t ranks, struct shape *grid,
                struct problem *problem);

/* Ranks fill the grid in row-major order. Rank 0's block is the largest; others may be empty. */
struct box grid_block(const struct shape *grid, const struct shape *shape, int64_t rank);

/* A decomposition applied to an array. Only a map's reader knows who owns what in a map. */
struct partition {
    struct decomp decomp;
    struct shape shape, grid;
    int64_t ranks;
    double imbalance; /* rank 0 has this fraction more than the mean */
};

/* STATUS_IMPOSSIBLE as for decomp_grid, and when the other ranks have too little to give up. */
int partition_make(const struct decomp *decomp, const struct shape *shape, int64_t ranks,
                   double imbalance, struct partition *partition, struct problem *problem);
/* Where ranks own runs, this is a block of about the size of a rank's part. */
struct box partition_block(const struct partition *partition, int64_t rank);
/* The caller frees it. */
struct region partition_region(const struct partition *partition, int64_t rank, uint64_t seed);
/* At least as many as that region has, and 0 only if it is empty. */
int64_t partition_elements(const struct partition *partition, int64_t rank);
int64_t partition_runs(const struct partition *partition, int64_t rank);

#endif
