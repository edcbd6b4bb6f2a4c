/* From blocks to API calls: directly in steps, or through an exchange, which `aggregate` asks for
 * and which an API needs that compresses only whole chunks. */
#include "kernels/base/memory.h"
#include "kernels/dataset/dataset.h"
#include "kernels/model/exchange.h"

#include <stdlib.h>

/* Few ranks exchange small pieces, which stay in the processor's cache until they are written. Many
 * ranks need larger ones, or their messages would be tiny. */
#define BYTES_FROM_A_PEER (512 * KIB)

static int64_t steps_of(const struct dataset *dataset)
{
    return size_max(dataset->spec->steps, 1);
}

static bool aggregates(const struct dataset *dataset)
{
    return dataset->spec->access == ACCESS_AGGREGATE;
}

/* The box that a member hands to the API in one round. */
static struct box piece_of(const struct dataset *dataset, int member, int64_t round)
{
    const struct exchange_plan *plan = &dataset->plan;
    if (!aggregates(dataset)) {
        struct box step = box_slice(&plan->blocks[member], 0, round, steps_of(dataset));
        return tiling_snap(&plan->tiles, &step);
    }
    struct box tiles = {.shape = {1, {tiling_count(&plan->tiles)}}};
    struct box own = box_slice(&tiles, 0, member, dataset->part.members);
    return tiling_tile(&plan->tiles,
                       round < own.shape.size[0] ? own.start[0] + round : tiles.shape.size[0]);
}

static bool steps_are_whole_chunks(const struct dataset *dataset)
{
    for (int member = 0; member < dataset->part.members; member++) {
        for (int64_t round = 0; round < steps_of(dataset); round++) {
            struct box step = box_slice(&dataset->plan.blocks[member], 0, round, steps_of(dataset));
            struct box piece = piece_of(dataset, member, round);
            if (box_elements(&step) && !box_equal(&step, &piece))
                return false;
        }
    }
    return true;
}

static void plan_aggregation(struct dataset *dataset)
{
    const struct array_file *file = &dataset->file;
    struct exchange_plan *plan = &dataset->plan;
    struct shape unit = file->chunk.dims ? file->chunk : shape_of_ones(file->shape.dims);
    int64_t bytes = size_min(PIECE_BYTES, size_max(dataset->part.members, 2) * BYTES_FROM_A_PEER);
    int64_t limit = size_min(bytes / dtype_bytes(dataset->spec->dtype),
                             divide_up(shape_elements(&file->shape), dataset->part.members));
    plan->tiles = tiling_in_runs(&file->shape, &unit, limit);
    plan->rounds = divide_up(tiling_count(&plan->tiles), dataset->part.members);
}

static int plan_exchange(struct dataset *dataset)
{
    struct exchange_plan *plan = &dataset->plan;
    struct array_file *file = &dataset->file;
    plan->blocks = xcalloc((size_t)dataset->part.members, sizeof *plan->blocks);
    MPI_TRY(file->problem, MPI_Allgather(&file->block, sizeof file->block, MPI_BYTE, plan->blocks,
                                         sizeof file->block, MPI_BYTE, file->comm));
    if (aggregates(dataset)) {
        plan_aggregation(dataset);
    } else {
        plan->tiles = tiling_make(&file->shape, &file->chunk);
        if (steps_are_whole_chunks(dataset))
            return 0;
    }
    plan->pieces = xcalloc((size_t)dataset->part.members, sizeof *plan->pieces);
    int64_t largest = 0;
    for (int64_t round = 0; round < plan->rounds; round++) {
        struct box piece = piece_of(dataset, dataset->part.member, round);
        largest = size_max(largest, box_elements(&piece));
    }
    return workspace_reserve(&plan->staging, largest * dtype_bytes(dataset->spec->dtype),
                             file->problem);
}

int exchange_plan_create(struct dataset *dataset)
{
    const struct spec *spec = dataset->spec;
    struct array_file *file = &dataset->file;
    /* An aggregated piece is large and contiguous: only filters and records need a collective. */
    file->collective = spec->access == ACCESS_COLLECTIVE || (aggregates(dataset) && file->writing &&
                                                             (spec->filter.codec || spec->records));
    file->nonblocking = spec->nonblocking;
    file->boxes = aggregates(dataset) ? BOXES_RUNS : BOXES_STEPS;
    dataset->plan.rounds = steps_of(dataset);
    bool whole_chunks = spec->filter.codec && (spec->api->flags & API_WHOLE_CHUNKS);
    if (!aggregates(dataset) && !whole_chunks)
        return 0;
    int holes = dataset->part.holes;
    MPI_TRY(file->problem,
            MPI_Allreduce(MPI_IN_PLACE, &holes, 1, MPI_INT, MPI_MAX, dataset->context->comm));
    if (holes)
        return FAIL_AS(
            file->problem, STATUS_IMPOSSIBLE,
            "a node's blocks do not form a box, so they cannot be regrouped in its file");
    return box_elements(&dataset->part.frame) ? plan_exchange(dataset) : 0;
}

static int redistribute(struct dataset *dataset, const struct box *from, const char *source,
                        const struct box *to, char *destination)
{
    struct array_file *file = &dataset->file;
    enum dtype dtype = dataset->spec->dtype;
    int self = dataset->part.member;
    struct exchange exchange;
    if (exchange_create(&exchange, file->comm, dtype, from, to, true, file->problem) ||
        exchange_run(&exchange, source, destination, file->problem))
        return -1;
    /* MPI would copy this part twice, through a buffer. */
    struct box kept = box_intersect(&from[self], &to[self]);
    box_copy(&kept, dtype_bytes(dtype), &from[self], source, &to[self], destination);
    return exchange_free(&exchange, file->problem);
}

static int move_piece(struct dataset *dataset, struct instance instance, int64_t round,
                      char *values)
{
    struct exchange_plan *plan = &dataset->plan;
    struct array_file *file = &dataset->file;
    for (int member = 0; member < dataset->part.members; member++)
        plan->pieces[member] = piece_of(dataset, member, round);
    struct transfer transfer = {instance, plan->pieces[dataset->part.member], plan->staging.data};
    if (file->writing && redistribute(dataset, plan->blocks, values, plan->pieces, transfer.values))
        return -1;
    if (file->ops->transfer(file, &transfer))
        return -1;
    if (file->writing)
        return 0;
    return redistribute(dataset, plan->pieces, transfer.values, plan->blocks, values);
}

static int move_step(struct dataset *dataset, struct instance instance, int64_t step, char *values)
{
    const struct part *part = &dataset->part;
    struct box slice = box_slice(&part->block, 0, step, steps_of(dataset));
    int64_t offset = box_offset(&part->block, slice.start) * dtype_bytes(dataset->spec->dtype);
    struct transfer transfer = {instance, box_relative(&slice, &part->frame), values + offset};
    return dataset->file.ops->transfer(&dataset->file, &transfer);
}

int dataset_move_array(struct dataset *dataset, struct instance instance, char *values)
{
    for (int64_t round = 0; round < dataset->plan.rounds; round++)
        if ((dataset->plan.pieces ? move_piece : move_step)(dataset, instance, round, values))
            return -1;
    return 0;
}

void exchange_plan_free(struct exchange_plan *plan)
{
    free(plan->blocks);
    free(plan->pieces);
    workspace_free(&plan->staging);
}
