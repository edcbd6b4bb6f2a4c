/* Decomposition maps: which elements of an array each rank of a real program held. The formats are
 * ParallelIO's text and netCDF, and E3SM-IO's netCDF. A reference is "FILE" or "FILE:NAME". */
#ifndef KERNELS_DATAFILE_DECOMP_MAP_H
#define KERNELS_DATAFILE_DECOMP_MAP_H

#include "kernels/model/region.h"

#include <mpi.h>

enum map_order { MAP_ORDER_AUTO, MAP_ORDER_C, MAP_ORDER_FORTRAN };

/* Where a rank's entries begin in the file, and what the ranks before it hold. */
struct map_mark {
    int64_t position, elements, runs, boxes;
};

/* Lives as long as the process, and holds none of the entries. */
struct decomp_map {
    const char *reference;
    struct shape shape;
    int64_t ranks;          /* of the program that saved it */
    int64_t elements, runs; /* of all ranks together; the array may have more elements */
    int64_t boxes;          /* 0, unless all its entries are boxes */
    uint64_t hash;          /* of the shape and each rank's runs, so the same in every format */
    uint64_t c_hash;        /* the same with the axes reversed */
    /* A text map does not say which axis its header lists first. `shape` takes it for the fastest,
     * and `order` is what the entries show, or MAP_ORDER_AUTO. */
    bool reversible;
    enum map_order order;
    int64_t distinct;       /* fewer than `elements` where ranks share some, as only readers may */
    char conflict[256];     /* the first such element and its place, or empty */
    struct map_mark *marks; /* one for each rank, and one for the end */
};

/* NAME is what follows the last colon, if that is a letter and then only letters, digits and _.
 * The caller frees `path`. `name` points into `reference`, or is NULL. */
void decomp_map_split(const char *reference, char **path, const char **name);

/* Reads the whole map, once for each state of its file. Fails with the file, the place and the
 * cause when it is malformed or points outside its array. */
int decomp_map_describe(const char *reference, const struct decomp_map **map,
                        struct problem *problem);
/* Collective: rank 0 describes the map for all, and all fail together. decomp_map_describe then
 * reads nothing on any of them. */
int decomp_map_broadcast(const char *reference, MPI_Comm comm, const struct decomp_map **map,
                         struct problem *problem);
/* decomp_map_describe without its cache and its child process. The caller frees `marks`. */
int decomp_map_scan(const char *reference, struct decomp_map *map, struct problem *problem);

/* Whether the map can be for an array of this shape. */
bool decomp_map_fits(const struct decomp_map *map, const struct shape *shape);

/* The part of one of `ranks` ranks. As in e3sm_io, fewer ranks than the map's take its ranks in
 * consecutive groups, the larger groups first, and ranks beyond the map's are left empty. */
int64_t decomp_map_elements(const struct decomp_map *map, int64_t rank, int64_t ranks);
int64_t decomp_map_runs(const struct decomp_map *map, int64_t rank, int64_t ranks);
int64_t decomp_map_boxes(const struct decomp_map *map, int64_t rank, int64_t ranks);

/* In memory order, which need not be the file's, and without holes. The caller frees both lists. */
struct map_part {
    struct flat_run *runs;
    struct box *boxes; /* the same elements again, if the map lists boxes */
    int64_t run_count, box_count;
};

/* map_order.c: sets `order` of a reversible map. */
int map_find_order(struct decomp_map *map, struct problem *problem);
/* Reads that part and no other, without MPI. */
int decomp_map_load(const struct decomp_map *map, int64_t rank, int64_t ranks,
                    struct map_part *part, struct problem *problem);

#endif
