/* Ranks exchange their regions into boxes that suit the file, which I/O ranks then transfer.
 * `aggregate` asks for that. So does a library that has no call for runs, and one that compresses
 * only whole chunks.
 *
 * An array is cut into tiles: slabs that are contiguous in the file. In a round, each I/O rank has
 * one tile of a large variable, or the tiles of many small ones. A round is one MPI_Alltoallw,
 * whose datatypes point into the ranks' own buffers, so only I/O ranks need more memory. */
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"
#include "kernels/dataset/dataset.h"
#include "kernels/model/exchange.h"
#include "kernels/model/tiling.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Few ranks exchange small slabs, which stay in the processor's cache until they are written. Many
 * ranks need larger ones, or their messages would be tiny. */
#define BYTES_FROM_A_PEER (512 * KIB)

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
    int64_t all_count;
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

static struct array_route *route_of(const struct dataset *dataset, const struct variable *variable)
{
    return &dataset->aggregation->arrays[variable->array - dataset->file.arrays];
}

bool aggregation_moves(const struct dataset *dataset, const struct variable *variable)
{
    return route_of(dataset, variable)->route != ROUTE_DIRECT;
}

static struct box block_of(const struct dataset *dataset, const struct array *array, int member)
{
    struct box block = array_block(array, dataset->aggregation->members[member].rank);
    return box_relative(&block, &dataset->file.arrays[array - dataset->arrays].bounds);
}

/* An I/O rank takes neighbouring tiles, one in each turn. Past its last, the index is no tile's. */
static int64_t tile_index(const struct dataset *dataset, const struct turn *turn, int io)
{
    int64_t count = tiling_count(&turn->route->tiles);
    if (io < turn->first_io)
        return count;
    struct box all = {.shape = {1, {count}}};
    struct box own = box_slice(&all, 0, io - turn->first_io, dataset->aggregation->io_count);
    return turn->index < own.shape.size[0] ? own.start[0] + turn->index : count;
}

static struct box tile_of(const struct dataset *dataset, const struct turn *turn, int io)
{
    const struct array_route *route = turn->route;
    if (route->route == ROUTE_SLABS || io < 0)
        return tiling_tile(&route->tiles, tile_index(dataset, turn, io));
    struct box block = block_of(dataset, turn->array, io);
    struct box step = box_slice(&block, 0, turn->index, route->turns);
    return tiling_snap(&route->tiles, &step);
}

/* The I/O ranks from `first_io` up to this one may have a tile. */
static int end_of_io(const struct dataset *dataset, const struct turn *turn)
{
    int io_count = dataset->aggregation->io_count;
    if (turn->route->route == ROUTE_CHUNKS)
        return io_count;
    return (int)size_min(io_count, turn->first_io + tiling_count(&turn->route->tiles));
}

/* Planning. */

static int choose_io_ranks(struct dataset *dataset)
{
    const struct kernel_context *context = dataset->context;
    const struct array_file *file = &dataset->file;
    struct aggregation *own = dataset->aggregation;
    size_t members = (size_t)file->members;
    struct member self = {context->rank, context->nodes->of_rank[context->rank]};
    own->members = xcalloc(members, sizeof *own->members);
    own->io_members = xcalloc(members, sizeof *own->io_members);
    own->in_buffers = xcalloc(members, sizeof *own->in_buffers);
    own->in_slabs = xcalloc(members, sizeof *own->in_slabs);
    MPI_TRY(file->problem, MPI_Allgather(&self, 2, MPI_INT, own->members, 2, MPI_INT, file->comm));
    int64_t asked = dataset->spec->io_ranks;
    int64_t spread = asked > 0 ? size_min(asked, file->members) : file->members;
    own->own_io = -1;
    for (int member = 0, last_node = -1; member < file->members; member++) {
        bool chosen = asked == IO_RANKS_PER_NODE
                          ? own->members[member].node > last_node
                          : member == own->io_count * (int64_t)file->members / spread;
        if (!chosen)
            continue;
        last_node = own->members[member].node;
        if (member == file->member)
            own->own_io = own->io_count;
        own->io_members[own->io_count++] = member;
    }
    return 0;
}

static enum route choose_route(const struct dataset *dataset, const struct array *array)
{
    const struct spec *spec = array->spec;
    unsigned flags = spec->api->flags;
    if (spec->access == ACCESS_AGGREGATE)
        return ROUTE_SLABS;
    if (array_has_runs(array))
        return (flags & API_ONE_BOX && dataset->file.collective) ||
                       (flags & API_WHOLE_CHUNKS && spec->layout == LAYOUT_CHUNKED)
                   ? ROUTE_SLABS
                   : ROUTE_DIRECT;
    /* Readers of pieces and halos overlap, so each unpacks the chunks that it needs. */
    bool overlaps = !array->writing && (spec->piece.dims || spec->halo);
    return flags & API_WHOLE_CHUNKS && spec->filter.codec && !overlaps ? ROUTE_CHUNKS
                                                                       : ROUTE_DIRECT;
}

static bool steps_are_whole_chunks(const struct dataset *dataset, struct turn *turn)
{
    for (int member = 0; member < dataset->file.members; member++) {
        struct box block = block_of(dataset, turn->array, member);
        for (turn->index = 0; turn->index < turn->route->turns; turn->index++) {
            struct box step = box_slice(&block, 0, turn->index, turn->route->turns);
            struct box tile = tile_of(dataset, turn, member);
            if (box_elements(&step) && !box_equal(&step, &tile))
                return false;
        }
    }
    return true;
}

static int64_t bytes_in_memory(const struct file_array *stored)
{
    return box_elements(&stored->bounds) * dtype_bytes(spec_memory_dtype(stored->spec));
}

/* An I/O rank's even share of a batch. */
static int64_t even_share(const struct dataset *dataset)
{
    const struct array_file *file = &dataset->file;
    int64_t bytes = 0;
    for (int64_t i = 0; i < file->open_count; i++)
        if (route_of(dataset, &file->variables[i])->route == ROUTE_SLABS)
            bytes += bytes_in_memory(file->variables[i].array);
    return divide_up(bytes, dataset->aggregation->io_count);
}

static int64_t slab_bytes(const struct dataset *dataset)
{
    return size_min(SLAB_BYTES, size_max(dataset->file.members, 2) * BYTES_FROM_A_PEER);
}

static void cut_into_tiles(struct dataset *dataset, int64_t index, int64_t share)
{
    const struct file_array *stored = &dataset->file.arrays[index];
    const struct shape *shape = &stored->bounds.shape;
    struct array_route *route = &dataset->aggregation->arrays[index];
    int io_count = dataset->aggregation->io_count;
    if (route->route == ROUTE_CHUNKS) {
        route->tiles = tiling_make(shape, &stored->chunk);
        route->turns = array_calls(&dataset->arrays[index]);
        if (steps_are_whole_chunks(
                dataset, &(struct turn){.array = &dataset->arrays[index], .route = route}))
            route->route = ROUTE_DIRECT;
        return;
    }
    /* A filter runs within the call for one variable, so all I/O ranks should have some of it. */
    if (stored->spec->filter.codec)
        share = divide_up(bytes_in_memory(stored), io_count);
    int64_t size = dtype_bytes(spec_memory_dtype(stored->spec));
    struct shape unit = stored->chunk.dims ? stored->chunk : shape_of_ones(shape->dims);
    route->tiles =
        tiling_in_runs(shape, &unit, divide_up(size_min(slab_bytes(dataset), share), size));
    route->turns = divide_up(tiling_count(&route->tiles), io_count);
}

/* Gives each I/O rank neighbouring variables, up to its share and no more than a slab a round. */
static void place_variables(struct dataset *dataset, int64_t share)
{
    const struct array_file *file = &dataset->file;
    struct aggregation *own = dataset->aggregation;
    own->places = xcalloc((size_t)file->open_count, sizeof *own->places);
    int64_t io = 0, load = 0;
    for (int64_t i = 0; i < file->open_count; i++) {
        const struct array_route *route = route_of(dataset, &file->variables[i]);
        if (route->route == ROUTE_DIRECT)
            continue;
        int64_t tiles = route->route == ROUTE_SLABS ? tiling_count(&route->tiles) : INT_MAX;
        int64_t bytes = bytes_in_memory(file->variables[i].array);
        if (load > 0 && (tiles > 1 || load >= share || load + bytes > slab_bytes(dataset))) {
            io++;
            load = 0;
        }
        own->places[i].starts_round = io + tiles > own->io_count;
        if (own->places[i].starts_round)
            io = 0;
        own->places[i].first_io = (int)io;
        if (tiles > 1)
            io += tiles;
        else
            load += bytes;
    }
}

/* Lists this rank's runs in each tile of a turn: in its buffer, and within the tile for the I/O
 * rank. `counts` and `starts` are for MPI_Alltoallv. */
static int list_runs(struct dataset *dataset, const struct turn *turn, struct flat_run **runs,
                     int *counts, int *starts)
{
    size_t total = 0;
    for (int io = turn->first_io; io < end_of_io(dataset, turn); io++) {
        struct box box = tile_of(dataset, turn, io);
        struct overlap *overlaps;
        size_t count = region_overlaps(&turn->array->region, &box, &overlaps);
        if (count == 0)
            continue;
        struct tile_runs *tile = &turn->route->runs[tile_index(dataset, turn, io)];
        int member = dataset->aggregation->io_members[io];
        starts[member] = (int)total;
        counts[member] = (int)count;
        tile->own_count = 0;
        for (size_t i = 0; i < count; i++) {
            struct flat_run *last = tile->own_count ? &tile->own[tile->own_count - 1] : NULL;
            if (last && last->start + last->count == overlaps[i].in_region)
                last->count += overlaps[i].count;
            else
                *APPEND(tile->own, tile->own_count) =
                    (struct flat_run){overlaps[i].in_region, overlaps[i].count};
            *APPEND(*runs, total) = (struct flat_run){overlaps[i].in_box, overlaps[i].count};
        }
        free(overlaps);
    }
    return total > INT_MAX ? FAIL(dataset->file.problem, "a rank has over 2^31 runs") : 0;
}

/* Tells each I/O rank where everyone's elements belong in its tile of this turn. */
static int send_runs(struct dataset *dataset, const struct turn *turn)
{
    const struct array_file *file = &dataset->file;
    int *counts = xcalloc(2 * (size_t)file->members, sizeof *counts);
    struct flat_run *runs = NULL, *all = NULL;
    int result = list_runs(dataset, turn, &runs, counts, counts + file->members);
    if (result == 0)
        result =
            runs_exchange(runs, counts, counts + file->members, file->comm, &all, file->problem);
    free(runs);
    int64_t index = tile_index(dataset, turn, dataset->aggregation->own_io);
    if (result == 0 && index < tiling_count(&turn->route->tiles) && !turn->route->runs[index].all) {
        struct tile_runs *tile = &turn->route->runs[index];
        tile->elements = xcalloc((size_t)file->members, sizeof *tile->elements);
        for (int member = 0; member < file->members; member++)
            for (int i = 0; i < counts[member]; i++)
                tile->elements[member] += all[tile->all_count++].count;
        tile->all = all;
    } else {
        free(all);
    }
    free(counts);
    dataset->context->progress();
    return result;
}

static struct turn turn_of(const struct dataset *dataset, int64_t i, int64_t index)
{
    const struct variable *variable = &dataset->file.variables[i];
    return (struct turn){.variable = variable,
                         .array = array_of(dataset, &dataset->file, variable),
                         .route = route_of(dataset, variable),
                         .index = index,
                         .first_io = dataset->aggregation->places[i].first_io};
}

static int plan_runs(struct dataset *dataset)
{
    const struct array_file *file = &dataset->file;
    for (int64_t i = 0; i < file->open_count; i++) {
        struct array_route *route = route_of(dataset, &file->variables[i]);
        struct turn turn = turn_of(dataset, i, 0);
        if (route->route == ROUTE_DIRECT || !array_has_runs(turn.array) ||
            (i > 0 && turn.variable[-1].array == turn.variable->array &&
             dataset->aggregation->places[i - 1].first_io == turn.first_io))
            continue;
        if (!route->runs)
            route->runs = xcalloc((size_t)tiling_count(&route->tiles), sizeof *route->runs);
        for (; turn.index < route->turns; turn.index++)
            if (send_runs(dataset, &turn))
                return -1;
    }
    return 0;
}

/* Slabs are large and contiguous: only filters, and in some libraries records, need a collective.
 */
static bool needs_collective_calls(const struct dataset *dataset)
{
    const struct spec *spec = dataset->spec;
    if (spec->access != ACCESS_AGGREGATE)
        return spec->access == ACCESS_COLLECTIVE;
    bool needed = file_is_filtered(&dataset->file);
    for (int64_t i = 0; spec->api->flags & API_COLLECTIVE_RECORDS && i < dataset->array_count; i++)
        needed |= dataset->arrays[i].spec->records > 0;
    return needed && dataset->file.writing;
}

/* Sets each array's route, and says whether any goes through an exchange. */
static int choose_routes(struct dataset *dataset, bool *exchanges)
{
    struct kernel_context *context = dataset->context;
    const struct spec *spec = dataset->spec;
    int gaps = false;
    for (int64_t i = 0; i < dataset->array_count; i++) {
        const struct array *array = &dataset->arrays[i];
        struct file_array *stored = &dataset->file.arrays[i];
        enum route route = choose_route(dataset, array);
        *exchanges |= route != ROUTE_DIRECT;
        gaps |= route != ROUTE_DIRECT && stored->holes && !array_has_runs(array);
        if (route == ROUTE_SLABS && spec->access != ACCESS_AGGREGATE)
            context_warn(
                context, WARN_REARRANGED,
                "%s has no %s, so ranks first exchange them into slabs, as ParallelIO does",
                spec->api->name,
                spec->api->flags & API_ONE_BOX ? "collective call for scattered runs"
                                               : "view for scattered runs in chunks");
        dataset->aggregation->arrays[i].route =
            box_elements(&stored->bounds) ? route : ROUTE_DIRECT;
        stored->own = array->region;
        stored->own.box = box_relative(&array->region.box, &stored->bounds);
        stored->regions = route == ROUTE_SLABS ? REGIONS_SLABS
                          : spec->piece.dims   ? REGIONS_ANY
                                               : REGIONS_STEPS;
    }
    if (*exchanges)
        MPI_TRY(&context->problem,
                MPI_Allreduce(MPI_IN_PLACE, &gaps, 1, MPI_INT, MPI_MAX, context->comm));
    if (gaps)
        return FAIL_AS(
            &context->problem, STATUS_IMPOSSIBLE,
            "a node's blocks do not form a box, so they cannot be regrouped in its file");
    return 0;
}

/* Moving. */

/* A turn, with this rank's tile of it and where that is in the workspace. */
struct slab {
    struct turn turn;
    struct box tile;
    const struct tile_runs *runs; /* NULL where ranks own blocks, and without a tile */
    int64_t offset, packed_offset;
};

struct round {
    struct slab *slabs;
    size_t count;
    int64_t bytes;
};

static void add_turn(struct dataset *dataset, struct round *round, struct turn turn, int64_t record)
{
    int own_io = dataset->aggregation->own_io;
    char *buffer = dataset->buffers[turn.variable - dataset->file.variables];
    turn.whole = transfer_in_file(array_whole(turn.array, turn.variable, record, buffer));
    struct slab *slab = APPEND(round->slabs, round->count);
    *slab = (struct slab){turn, tile_of(dataset, &turn, own_io), .offset = round->bytes};
    int64_t bytes = round_up(box_elements(&slab->tile) * dtype_bytes(turn.whole.dtype), 16);
    round->bytes += bytes;
    if (!turn.route->runs || bytes == 0)
        return;
    slab->runs = &turn.route->runs[tile_index(dataset, &turn, own_io)];
    slab->packed_offset = round->bytes;
    round->bytes += bytes;
}

static void add_part(struct peer_parts *parts, struct message message, MPI_Aint offset)
{
    size_t count = parts->count;
    if (message.count == 0)
        return;
    *APPEND(parts->messages, count) = message;
    *APPEND(parts->offsets, parts->count) = offset;
}

/* What this rank's buffer has of each I/O rank's tile. */
static int describe_buffer(struct dataset *dataset, const struct turn *turn)
{
    struct aggregation *own = dataset->aggregation;
    struct problem *problem = dataset->file.problem;
    const struct transfer *whole = &turn->whole;
    MPI_Aint address;
    MPI_TRY(problem, MPI_Get_address(whole->values, &address));
    for (int io = turn->first_io; io < end_of_io(dataset, turn); io++) {
        struct box tile = tile_of(dataset, turn, io);
        struct message message = {0};
        if (!box_elements(&tile))
            continue;
        if (turn->route->runs) {
            const struct tile_runs *runs = &turn->route->runs[tile_index(dataset, turn, io)];
            if (message_of_runs(runs->own, (int64_t)runs->own_count, whole->dtype, &message,
                                problem))
                return -1;
        } else if (io != own->own_io) {
            struct box part = box_intersect(&whole->region.box, &tile);
            if (message_of_box(&part, &whole->memory, whole->dtype, &message, problem))
                return -1;
        }
        add_part(&own->in_buffers[own->io_members[io]], message, address);
    }
    return 0;
}

/* What each member has of this rank's tile. */
static int describe_slab(struct dataset *dataset, const struct slab *slab)
{
    const struct array_file *file = &dataset->file;
    enum dtype dtype = slab->turn.whole.dtype;
    int64_t offset = slab->runs ? slab->packed_offset : slab->offset;
    for (int member = 0; box_elements(&slab->tile) && member < file->members; member++) {
        struct message message = {0};
        if (slab->runs) {
            if (message_of_run(slab->runs->elements[member], dtype, &message, file->problem))
                return -1;
        } else if (member != file->member) {
            struct box block = block_of(dataset, slab->turn.array, member);
            struct box part = box_intersect(&block, &slab->tile);
            if (message_of_box(&part, &slab->tile, dtype, &message, file->problem))
                return -1;
        }
        add_part(&dataset->aggregation->in_slabs[member], message, offset);
        if (slab->runs)
            offset += slab->runs->elements[member] * dtype_bytes(dtype);
    }
    return 0;
}

static int join_parts(struct peer_parts *parts, int members, struct exchange_side *side,
                      struct problem *problem)
{
    for (int member = 0; member < members; member++) {
        struct message joined;
        if (message_join(parts[member].messages, parts[member].offsets,
                         (int64_t)parts[member].count, DTYPE_INT8, &joined, problem))
            return -1;
        parts[member].count = 0;
        side->counts[member] = joined.count;
        side->types[member] = joined.type;
    }
    return 0;
}

static int exchange_round(struct dataset *dataset, const struct round *round)
{
    const struct array_file *file = &dataset->file;
    struct aggregation *own = dataset->aggregation;
    struct exchange exchange;
    for (size_t i = 0; i < round->count; i++)
        if (describe_buffer(dataset, &round->slabs[i].turn) ||
            describe_slab(dataset, &round->slabs[i]))
            return -1;
    exchange_allocate(&exchange, file->comm, file->members);
    if (join_parts(file->writing ? own->in_buffers : own->in_slabs, file->members, &exchange.send,
                   file->problem) ||
        join_parts(file->writing ? own->in_slabs : own->in_buffers, file->members,
                   &exchange.receive, file->problem) ||
        exchange_run(&exchange, file->writing ? MPI_BOTTOM : own->slabs.data,
                     file->writing ? own->slabs.data : MPI_BOTTOM, file->problem))
        return -1;
    return exchange_free(&exchange, file->problem);
}

/* With a constant `size`, a run of one element is one load and one store. */
static inline void copy_runs(const struct tile_runs *runs, size_t size, char *tile, char *packed,
                             bool into_tile)
{
    for (int64_t i = 0; i < runs->all_count; i++) {
        char *place = tile + (size_t)runs->all[i].start * size;
        char *to = into_tile ? place : packed;
        const char *from = into_tile ? packed : place;
        size_t bytes = (size_t)runs->all[i].count * size;
        if (bytes == size)
            memcpy(to, from, size);
        else
            memcpy(to, from, bytes);
        packed += bytes;
    }
}

/* The part of the way that MPI does not go: between packed runs and their tile, and between a
 * rank's block and its own tile, which MPI would copy twice. */
static void copy_within_rank(const struct dataset *dataset, const struct slab *slab)
{
    const struct transfer *whole = &slab->turn.whole;
    char *data = dataset->aggregation->slabs.data, *tile = data + slab->offset;
    int64_t size = dtype_bytes(whole->dtype);
    bool writing = dataset->file.writing;
    struct box kept = box_intersect(&whole->region.box, &slab->tile);
    if (slab->runs && writing && whole->variable->array->holes)
        memset(tile, 0, (size_t)(box_elements(&slab->tile) * size));
    if (slab->runs && size == 4)
        copy_runs(slab->runs, 4, tile, data + slab->packed_offset, writing);
    else if (slab->runs && size == 8)
        copy_runs(slab->runs, 8, tile, data + slab->packed_offset, writing);
    else if (slab->runs)
        copy_runs(slab->runs, (size_t)size, tile, data + slab->packed_offset, writing);
    else if (writing)
        box_copy(&kept, size, &whole->memory, whole->values, &slab->tile, tile);
    else
        box_copy(&kept, size, &slab->tile, tile, &whole->memory, whole->values);
}

static int transfer_slabs(struct dataset *dataset, const struct round *round)
{
    struct array_file *file = &dataset->file;
    for (size_t i = 0; i < round->count; i++) {
        const struct slab *slab = &round->slabs[i];
        struct transfer transfer =
            transfer_of_box(slab->turn.variable, slab->turn.whole.record, &slab->tile,
                            dataset->aggregation->slabs.data + slab->offset);
        transfer.dtype = slab->turn.whole.dtype;
        /* All must call where a view may change: between routes, and for compressed chunks. */
        bool alone = !file->collective && file->spec->access == ACCESS_AGGREGATE &&
                     !(file->spec->api->flags & API_WHOLE_CHUNKS &&
                       transfer.variable->array->spec->filter.codec);
        if (alone && !box_elements(&slab->tile))
            continue;
        if (file->writing)
            copy_within_rank(dataset, slab);
        if (file_transfer(file, &transfer))
            return -1;
    }
    if (file_complete(file))
        return -1;
    for (size_t i = 0; !file->writing && i < round->count; i++)
        copy_within_rank(dataset, &round->slabs[i]);
    return 0;
}

static int run_round(struct dataset *dataset, const struct round *round)
{
    const struct array_file *file = &dataset->file;
    if ((file->writing && exchange_round(dataset, round)) || transfer_slabs(dataset, round) ||
        (!file->writing && exchange_round(dataset, round)))
        return -1;
    const struct turn *last = &round->slabs[round->count - 1].turn;
    dataset_advance(dataset, last->whole.record, last->variable - file->variables,
                    (double)(last->index + 1) / (double)last->route->turns);
    return 0;
}

static int reserve_round(struct dataset *dataset, const struct round *round)
{
    return workspace_reserve(&dataset->aggregation->slabs, round->bytes, dataset->file.problem);
}

typedef int round_action(struct dataset *dataset, const struct round *round);

static int end_round(struct dataset *dataset, struct round *round, round_action *action)
{
    int result = round->count ? action(dataset, round) : 0;
    round->count = 0;
    round->bytes = 0;
    return result;
}

static int for_each_round(struct dataset *dataset, int64_t record, round_action *action)
{
    const struct variable_place *places = dataset->aggregation->places;
    struct round round = {0};
    int result = 0;
    for (int64_t i = 0; places && result == 0 && i < dataset->file.open_count; i++) {
        struct turn turn = turn_of(dataset, i, 0);
        if (places[i].starts_round)
            result = end_round(dataset, &round, action);
        if (turn.route->route == ROUTE_DIRECT || record >= spec_copies(turn.array->spec))
            continue;
        for (; result == 0 && turn.index < turn.route->turns; turn.index++) {
            if (turn.index > 0)
                result = end_round(dataset, &round, action);
            add_turn(dataset, &round, turn, record);
        }
    }
    if (result == 0)
        result = end_round(dataset, &round, action);
    free(round.slabs);
    return result;
}

int aggregation_move_record(struct dataset *dataset, int64_t record)
{
    return for_each_round(dataset, record, run_round);
}

int aggregation_create(struct dataset *dataset)
{
    struct aggregation *own = dataset->aggregation = xcalloc(1, sizeof *own);
    own->arrays = xcalloc((size_t)dataset->array_count, sizeof *own->arrays);
    dataset->file.collective = needs_collective_calls(dataset);
    bool exchanges = false;
    if (choose_routes(dataset, &exchanges) || (exchanges && choose_io_ranks(dataset)))
        return -1;
    if (!exchanges)
        return 0;
    int64_t share = even_share(dataset);
    for (int64_t i = 0; i < dataset->array_count; i++)
        if (own->arrays[i].route != ROUTE_DIRECT)
            cut_into_tiles(dataset, i, share);
    place_variables(dataset, share);
    /* The first record has every variable, so its rounds are the largest. */
    if (plan_runs(dataset) || for_each_round(dataset, 0, reserve_round))
        return -1;
    aggregation_poison(dataset); /* or the first pass would pay for fresh pages */
    return 0;
}

void aggregation_poison(struct dataset *dataset)
{
    const struct workspace *slabs = &dataset->aggregation->slabs;
    if (slabs->data)
        buffer_poison(slabs->data, slabs->bytes);
}

void aggregation_free(struct dataset *dataset)
{
    struct aggregation *own = dataset->aggregation;
    for (int64_t i = 0; i < dataset->array_count; i++) {
        struct array_route *route = &own->arrays[i];
        for (int64_t tile = 0; route->runs && tile < tiling_count(&route->tiles); tile++) {
            free(route->runs[tile].own);
            free(route->runs[tile].all);
            free(route->runs[tile].elements);
        }
        free(route->runs);
    }
    for (int member = 0; own->members && member < dataset->file.members; member++) {
        free(own->in_buffers[member].messages);
        free(own->in_buffers[member].offsets);
        free(own->in_slabs[member].messages);
        free(own->in_slabs[member].offsets);
    }
    workspace_free(&own->slabs);
    free(own->in_buffers);
    free(own->in_slabs);
    free(own->places);
    free(own->arrays);
    free(own->io_members);
    free(own->members);
    free(own);
}
