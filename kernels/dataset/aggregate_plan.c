/* Decides, before the clock starts, how each array reaches the file and who takes which tile. */
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"
#include "kernels/dataset/aggregate.h"

#include <limits.h>
#include <stdlib.h>

/* Few ranks exchange small slabs, which stay in the processor's cache until they are written. Many
 * ranks need larger ones, or their messages would be tiny. */
#define BYTES_FROM_A_PEER (512 * KIB)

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
    if (array_has_runs(array) && !array_has_boxes(array))
        return (flags & API_ONE_BOX && dataset->file.collective && !spec->stride.dims) ||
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

static int64_t bytes_in_memory(const struct stored_array *stored)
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
    const struct stored_array *stored = &dataset->file.arrays[index];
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
        for (int member = 0; member < file->members; member++) {
            for (int i = 0; i < counts[member]; i++)
                tile->elements[member] += all[tile->all_count++].count;
            tile->all_elements += tile->elements[member];
        }
        tile->all = all;
    } else {
        free(all);
    }
    free(counts);
    dataset->context->progress();
    return result;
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

static bool needs_collective_calls(const struct dataset *dataset)
{
    const struct spec *spec = dataset->spec;
    if (spec->access != ACCESS_AGGREGATE)
        return spec->access == ACCESS_COLLECTIVE;
    return dataset->file.writing && slabs_are_written_collectively(spec);
}

/* Sets each array's route, and says whether any goes through an exchange. */
static int choose_routes(struct dataset *dataset, bool *exchanges)
{
    struct kernel_context *context = dataset->context;
    const struct spec *spec = dataset->spec;
    int gaps = false;
    for (int64_t i = 0; i < dataset->array_count; i++) {
        const struct array *array = &dataset->arrays[i];
        struct stored_array *stored = &dataset->file.arrays[i];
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
        stored->regions = route == ROUTE_SLABS     ? REGIONS_SLABS
                          : array_has_boxes(array) ? REGIONS_ANY
                                                   : REGIONS_STEPS;
    }
    if (*exchanges)
        MPI_TRY(&context->problem,
                MPI_Allreduce(MPI_IN_PLACE, &gaps, 1, MPI_INT, MPI_MAX, context->comm));
    if (gaps)
        return FAIL_AS(
            &context->problem, STATUS_IMPOSSIBLE,
            "the blocks of a file's ranks do not form a box, so they cannot be regrouped");
    return 0;
}

int aggregation_plan(struct dataset *dataset)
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
    return plan_runs(dataset);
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
