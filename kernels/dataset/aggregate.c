/* Moves a record in rounds, as aggregate_plan.c has laid them out. */
#include "kernels/dataset/aggregate.h"

#include "kernels/base/memory.h"
#include "kernels/model/convert.h"

#include <stdlib.h>
#include <string.h>

/* A turn, with this rank's tile of it and where that is in the workspace. */
struct slab {
    struct turn turn;
    struct box tile;
    const struct tile_runs *runs; /* NULL where ranks own blocks, and without a tile */
    int64_t offset, packed_offset;
    enum dtype dtype; /* of the tile */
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
    if (turn.route->runs && box_elements(&slab->tile))
        slab->runs = &turn.route->runs[tile_index(dataset, &turn, own_io)];
    /* A compressed file lists all of its chunks, so it gets those without an owner too. */
    if (slab->runs && !slab->runs->all_count && !turn.array->spec->filter.codec)
        *slab = (struct slab){turn, tile_of(dataset, &turn, -1), .offset = round->bytes};
    /* The type in memory may be unable to hold the fill value. */
    bool fills = slab->runs && turn.variable->array->holes && turn.array->spec->fill;
    slab->dtype = fills ? turn.array->spec->dtype : turn.whole.dtype;
    round->bytes += round_up(box_elements(&slab->tile) * dtype_bytes(slab->dtype), 16);
    slab->packed_offset = round->bytes;
    /* Readers may share elements, so their runs can outgrow the tile. */
    if (slab->runs)
        round->bytes += round_up(slab->runs->all_elements * dtype_bytes(turn.whole.dtype), 16);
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

static void convert_runs(const struct slab *slab, char *tile, const char *packed)
{
    enum dtype from = slab->turn.whole.dtype;
    for (int64_t i = 0; i < slab->runs->all_count; i++) {
        struct flat_run run = slab->runs->all[i];
        dtype_convert(from, packed, slab->dtype, tile + run.start * dtype_bytes(slab->dtype),
                      run.count);
        packed += run.count * dtype_bytes(from);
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
    const struct stored_array *stored = slab->turn.variable->array;
    if (slab->runs && writing && stored->holes && stored->spec->fill)
        set_unwritten(stored->spec, tile, box_elements(&slab->tile));
    else if (slab->runs && writing && stored->holes)
        memset(tile, 0, (size_t)(box_elements(&slab->tile) * size));
    if (slab->runs && slab->dtype != whole->dtype)
        convert_runs(slab, tile, data + slab->packed_offset);
    else if (slab->runs && size == 4)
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
        transfer.dtype = slab->dtype;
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

bool aggregation_moves(const struct dataset *dataset, const struct variable *variable)
{
    return route_of(dataset, variable)->route != ROUTE_DIRECT;
}

int aggregation_move_record(struct dataset *dataset, int64_t record)
{
    return for_each_round(dataset, record, run_round);
}

int aggregation_create(struct dataset *dataset)
{
    /* The first record has every variable, so its rounds are the largest. */
    if (aggregation_plan(dataset) || for_each_round(dataset, 0, reserve_round))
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
