/* Ranks exchange their regions into boxes that suit the file, which I/O ranks then transfer.
 * `aggregate` asks for that. So does a library that has no call for runs, and one that compresses
 * only whole chunks.
 *
 * An array is cut into tiles: slabs that are contiguous in the file. In a round, each I/O rank has
 * one tile of a large variable, or the tiles of many small ones. A round is one MPI_Alltoallw,
 * whose datatypes point into the ranks' own buffers, so only I/O ranks need more memory. */
#ifndef KERNELS_DATASET_AGGREGATE_H
#define KERNELS_DATASET_AGGREGATE_H

#include "kernels/dataset/dataset.h"
#include "kernels/model/exchange.h"
#include "kernels/model/tiling.h"

enum route {
    ROUTE_DIRECT,
    ROUTE_SLABS,
    ROUTE_CHUNKS, /* each rank takes the chunks that begin in a step of its block */
};

/* Who has which of a tile's elements, where ranks own runs. */
struct tile_runs {
    struct flat_run *own; /* this rank's, in its buffer */
    size_t own_count;
    /* On a rank that takes the tile: everyone's runs within it, member after member. Short runs are
     * copied faster by a plain loop than through a datatype, so they travel packed. */
    struct flat_run *all;
    int64_t all_count, all_elements;
    int64_t *elements; /* of each member */
};

struct array_route {
    enum route route;
    struct tiling tiles;
    int64_t turns;          /* how many rounds a variable takes */
    struct tile_runs *runs; /* for each tile; NULL where ranks own blocks */
};

struct variable_place {
    int first_io; /* the I/O rank that takes its first tile */
    bool starts_round;
};

struct member {
    int rank, node;
};

/* What this rank exchanges with one member in a round, on one side. */
struct peer_parts {
    struct message *messages;
    MPI_Aint *offsets;
    size_t count;
};

struct aggregation {
    struct member *members;
    int *io_members, io_count;
    int own_io; /* this rank's place among them, or -1 */
    struct array_route *arrays;
    struct variable_place *places; /* for each open variable */
    struct workspace slabs;
    struct peer_parts *in_buffers, *in_slabs; /* for each member */
};

/* One variable's share of a round. */
struct turn {
    const struct variable *variable;
    const struct array *array;
    const struct array_route *route;
    int64_t index;
    int first_io;
    struct transfer whole; /* this rank's region, and its buffer */
};

static inline struct array_route *route_of(const struct dataset *dataset,
                                           const struct variable *variable)
{
    return &dataset->aggregation->arrays[variable->array - dataset->file.arrays];
}

static inline struct box block_of(const struct dataset *dataset, const struct array *array,
                                  int member)
{
    struct box block = array_block(array, dataset->aggregation->members[member].rank);
    return box_relative(&block, &dataset->file.arrays[array - dataset->arrays].bounds);
}

/* An I/O rank takes neighbouring tiles, one in each turn. Past its last, the index is no tile's. */
static inline int64_t tile_index(const struct dataset *dataset, const struct turn *turn, int io)
{
    int64_t count = tiling_count(&turn->route->tiles);
    if (io < turn->first_io)
        return count;
    struct box all = {.shape = {1, {count}}};
    struct box own = box_slice(&all, 0, io - turn->first_io, dataset->aggregation->io_count);
    return turn->index < own.shape.size[0] ? own.start[0] + turn->index : count;
}

static inline struct box tile_of(const struct dataset *dataset, const struct turn *turn, int io)
{
    const struct array_route *route = turn->route;
    if (route->route == ROUTE_SLABS || io < 0)
        return tiling_tile(&route->tiles, tile_index(dataset, turn, io));
    struct box block = block_of(dataset, turn->array, io);
    struct box step = box_slice(&block, 0, turn->index, route->turns);
    return tiling_snap(&route->tiles, &step);
}

/* The I/O ranks from `first_io` up to this one may have a tile. */
static inline int end_of_io(const struct dataset *dataset, const struct turn *turn)
{
    int io_count = dataset->aggregation->io_count;
    if (turn->route->route == ROUTE_CHUNKS)
        return io_count;
    return (int)size_min(io_count, turn->first_io + tiling_count(&turn->route->tiles));
}

static inline struct turn turn_of(const struct dataset *dataset, int64_t i, int64_t index)
{
    const struct variable *variable = &dataset->file.variables[i];
    return (struct turn){.variable = variable,
                         .array = array_of(dataset, &dataset->file, variable),
                         .route = route_of(dataset, variable),
                         .index = index,
                         .first_io = dataset->aggregation->places[i].first_io};
}

/* Collective. Gives the dataset its aggregation, which has no `places` if nothing is exchanged. */
int aggregation_plan(struct dataset *dataset);

#endif
