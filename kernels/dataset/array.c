#include "kernels/dataset/array.h"

#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "kernels/dataset/sample.h"
#include "kernels/model/convert.h"
#include "kernels/model/lattice.h"
#include "kernels/model/tiling.h"

#include <stdlib.h>

/* Values that are converted or have a halo are made and checked in parts of about this size. */
#define PART_BYTES (1 * MIB)
/* A run and its offset, and about as much again twice in the library. */
#define BYTES_FOR_A_RUN 72

static bool reads_pieces(const struct array *array)
{
    return array->spec->piece.dims > 0;
}

static int check_options(const struct array *array, struct problem *problem)
{
    const struct spec *spec = array->spec;
    if (array->map && !decomp_map_fits(array->map, &spec->shape))
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "the map is for %s, and the shape is %s",
                       shape_format(&array->map->shape).text, shape_format(&spec->shape).text);
    if (array->map && *array->map->conflict && array->writing)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "the map's %s", array->map->conflict);
    if (spec->stride.dims && spec->stride.dims != spec->shape.dims)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "the stride has %d dimensions and the shape has %d", spec->stride.dims,
                       spec->shape.dims);
    if (spec->stride.dims &&
        (decomp_has_runs(&spec->decomp) || reads_pieces(array) || spec->halo || spec->steps > 1))
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "a stride needs one block on each rank, without a halo, pieces or steps");
    if (spec->halo && array_has_runs(array))
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "a halo needs one block on each rank, and this decomposition gives runs");
    if (reads_pieces(array) && spec->piece.dims != spec->shape.dims)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "the piece has %d dimensions and the shape has %d", spec->piece.dims,
                       spec->shape.dims);
    if (reads_pieces(array) && spec->access == ACCESS_AGGREGATE)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "aggregate moves whole arrays, and cannot read pieces");
    return 0;
}

/* No rank's lattice is larger along any axis. */
static struct box largest_lattice(const struct array *array)
{
    struct box block = partition_block(&array->partition, 0);
    return lattice_in(&block, &array->spec->stride);
}

/* Slabs are exchanged as runs, and a raw file's chunks are written as slabs. */
static int64_t count_most_boxes(const struct array *array)
{
    const struct spec *spec = array->spec;
    int64_t most = 0;
    if (reads_pieces(array) || spec->access == ACCESS_AGGREGATE ||
        (spec->api->flags & API_WHOLE_CHUNKS && spec->layout == LAYOUT_CHUNKED))
        return 0;
    if (spec->stride.dims == spec->shape.dims && spec->stride_calls == STRIDE_LOOP) {
        struct box lattice = largest_lattice(array);
        return lattice_box_count(&lattice, &spec->stride);
    }
    for (int64_t rank = 0; array->map && array->map->boxes && rank < spec->ranks; rank++)
        most = size_max(most, decomp_map_boxes(array->map, rank, spec->ranks));
    return most;
}

int array_plan(struct array *array, const struct spec *spec, bool writing, struct problem *problem)
{
    *array = (struct array){.spec = spec, .writing = writing};
    struct shape shape, grid;
    if (spec_geometry(spec, &shape, &grid, problem) ||
        partition_make(&spec->decomp, &shape, spec->ranks, spec->imbalance, &array->partition,
                       problem) ||
        (spec->decomp.map && decomp_map_describe(spec->decomp.map, &array->map, problem)))
        return -1;
    array->most_boxes = count_most_boxes(array);
    return check_options(array, problem);
}

int array_writers(const struct array *array, struct partition *writers, struct problem *problem)
{
    const struct spec *spec = array->spec;
    *writers = array->partition;
    if (!spec->write_ranks)
        return 0;
    return partition_make(&spec->write_decomp, &array->partition.shape, spec->write_ranks,
                          spec->imbalance, writers, problem);
}

int array_check_unshared(const struct array *array, enum status status, const char *needed,
                         struct problem *problem)
{
    struct partition writers;
    if (array_writers(array, &writers, problem))
        return -1;
    if (!decomp_has_runs(&writers.decomp) && !spec_has_runs(array->spec) &&
        !shape_equal(&writers.grid, &array->partition.grid))
        return FAIL_AS(problem, status, "a restart with another decomposition needs %s", needed);
    if (!array->writing && (array->spec->halo || reads_pieces(array)))
        return FAIL_AS(problem, status, "reading %s needs %s",
                       reads_pieces(array) ? "pieces" : "a halo", needed);
    return 0;
}

bool array_has_runs(const struct array *array)
{
    return spec_has_runs(array->spec) && !reads_pieces(array);
}

bool array_has_boxes(const struct array *array)
{
    return reads_pieces(array) || array->most_boxes;
}

static struct box with_halo(const struct array *array, struct box block)
{
    for (int axis = 0; box_elements(&block) && axis < block.shape.dims; axis++) {
        block.start[axis] -= array->spec->halo;
        block.shape.size[axis] = size_add(block.shape.size[axis], 2 * array->spec->halo);
    }
    return block;
}

struct box array_block(const struct array *array, int64_t rank)
{
    struct box block = partition_block(&array->partition, rank);
    if (array->writing || !array->spec->halo)
        return block;
    struct box grown = with_halo(array, block), whole = box_whole(&array->partition.shape);
    return box_intersect(&grown, &whole);
}

int64_t array_elements(const struct array *array, int64_t rank)
{
    if (array->spec->stride.dims) {
        struct box block = partition_block(&array->partition, rank),
                   lattice = lattice_in(&block, &array->spec->stride);
        return box_elements(&lattice);
    }
    return array->map ? decomp_map_elements(array->map, rank, array->spec->ranks)
                      : partition_elements(&array->partition, rank);
}

static struct shape piece_shape(const struct array *array)
{
    struct shape piece = shape_clip(&array->spec->piece, &array->partition.shape);
    for (int axis = 0; axis < piece.dims; axis++)
        if (piece.size[axis] == 0)
            piece.size[axis] = array->partition.shape.size[axis];
    return piece;
}

/* Of one record, without the halo. */
static struct amount owned_elements(const struct array *array)
{
    if (reads_pieces(array)) {
        struct shape piece = piece_shape(array);
        int64_t each = size_mul(shape_elements(&piece), array_calls(array));
        return (struct amount){size_mul(each, array->spec->ranks), each};
    }
    struct amount owned = {shape_elements(&array->partition.shape), array_elements(array, 0)};
    if (array->spec->stride.dims) {
        struct box whole = box_whole(&array->partition.shape),
                   all = lattice_in(&whole, &array->spec->stride);
        owned.total = box_elements(&all);
    }
    if (!array->map)
        return owned;
    owned.total = array->map->elements;
    for (int64_t rank = 1; rank < size_min(array->spec->ranks, array->map->ranks); rank++)
        owned.largest = size_max(owned.largest, array_elements(array, rank));
    return owned;
}

int64_t array_pass_bytes(const struct array *array)
{
    /* As with a halo, an element that several ranks read counts once. */
    bool mapped = array->map && !reads_pieces(array);
    return size_mul(mapped ? array->map->distinct : owned_elements(array).total,
                    dtype_bytes(array->spec->dtype));
}

/* A record is the one before, moved one index along the first axis. Where a rank's part looks the
 * same at each such index, a buffer with one more index therefore holds one more record. */
static bool records_overlap(const struct array *array)
{
    if (samples_each_record(array->spec))
        return false;
    return !array_has_runs(array) ||
           (array->spec->decomp.run_length && array->spec->shape.dims > 1);
}

static int64_t later_records(const struct array *array)
{
    return array->writing ? spec_copies(array->spec) - 1 : 0;
}

static int64_t record_stride(const struct array *array, int64_t elements, const struct box *memory)
{
    if (!records_overlap(array) || elements == 0)
        return elements;
    return elements / (array_has_runs(array) ? array->partition.shape : memory->shape).size[0];
}

struct amount array_buffer_memory(const struct array *array)
{
    struct amount held = owned_elements(array);
    struct box memory = with_halo(array, partition_block(&array->partition, 0));
    int64_t owners = array->map ? array->spec->ranks : shape_elements(&array->partition.grid);
    if (array->spec->halo && !reads_pieces(array))
        held = (struct amount){size_mul(box_elements(&memory), owners), box_elements(&memory)};
    int64_t stride = record_stride(array, held.largest, &memory);
    struct amount more = {size_min(held.total, size_mul(stride, owners)), stride};
    return amount_times(amount_plus(held, amount_times(more, later_records(array))),
                        dtype_bytes(spec_memory_dtype(array->spec)));
}

struct amount array_run_memory(const struct array *array)
{
    if (!array_has_runs(array))
        return (struct amount){0, 0};
    if (array->spec->stride.dims) {
        struct box lattice = largest_lattice(array);
        int last = lattice.shape.dims - 1;
        int64_t length = array->spec->stride.size[last] > 1 ? 1 : lattice.shape.size[last];
        struct amount owned = owned_elements(array);
        return amount_times((struct amount){owned.total / length, owned.largest / length},
                            BYTES_FOR_A_RUN);
    }
    /* Of generated runs, rank 0 has the most, and no other has more than rank 1. */
    int64_t ranks = array->spec->ranks, most = partition_runs(&array->partition, 0);
    int64_t usual = ranks > 1 ? partition_runs(&array->partition, 1) : 0;
    struct amount runs = {
        array->map ? array->map->runs : size_add(most, size_mul(usual, ranks - 1)), most};
    for (int64_t rank = 0; array->map && rank < size_min(ranks, array->map->ranks); rank++)
        runs.largest = size_max(runs.largest, decomp_map_runs(array->map, rank, ranks));
    struct amount boxes = {array->map ? array->map->boxes : 0, array->most_boxes};
    return amount_plus(amount_times(runs, BYTES_FOR_A_RUN),
                       amount_times(boxes, sizeof *array->boxes + sizeof *array->box_offsets));
}

static int load_from_map(struct array *array)
{
    struct kernel_context *context = array->context;
    struct map_part part;
    if (decomp_map_load(array->map, context->rank, context->ranks, &part, &context->problem))
        return -1;
    array->region = region_of_runs(&array->partition.shape, part.runs, part.run_count);
    array->boxes = part.boxes;
    array->box_count = part.box_count;
    return 0;
}

static void load_lattice(struct array *array)
{
    const struct shape *stride = &array->spec->stride;
    struct box block = partition_block(&array->partition, array->context->rank);
    array->lattice = lattice_in(&block, stride);
    array->region = lattice_region(&array->lattice, stride, &array->partition.shape);
    array->box_count = array->most_boxes ? lattice_box_count(&array->lattice, stride) : 0;
    array->boxes = xcalloc((size_t)array->box_count, sizeof *array->boxes);
    for (int64_t i = 0; i < array->box_count; i++)
        array->boxes[i] = lattice_box(&array->lattice, stride, i);
}

static int load_region(struct array *array)
{
    struct kernel_context *context = array->context;
    if (!array_has_runs(array)) {
        array->region.box = array_block(array, context->rank);
        array->memory = with_halo(array, partition_block(&array->partition, context->rank));
    } else if (array->spec->stride.dims) {
        load_lattice(array);
    } else if (!array->map) {
        array->region = partition_region(&array->partition, context->rank, context->seed);
    } else {
        return load_from_map(array);
    }
    return 0;
}

int array_load(struct array *array, struct kernel_context *context)
{
    const struct spec *spec = array->spec;
    array->context = context;
    if (load_region(array))
        return -1;
    array->box_offsets = xcalloc((size_t)array->box_count + 1, sizeof *array->box_offsets);
    for (int64_t i = 0; i < array->box_count; i++)
        array->box_offsets[i + 1] = array->box_offsets[i] + box_elements(&array->boxes[i]);
    int64_t elements = reads_pieces(array)     ? owned_elements(array).largest
                       : array->most_boxes     ? array->box_offsets[array->box_count]
                       : array_has_runs(array) ? region_elements(&array->region)
                                               : box_elements(&array->memory);
    array->record_stride = array->writing ? record_stride(array, elements, &array->memory) : 0;
    array->buffer_bytes = (elements + later_records(array) * array->record_stride) *
                          dtype_bytes(spec_memory_dtype(spec));
    context->progress();
    return spec->source ? 0
                        : pattern_create(context, spec, &array->partition.shape, &array->pattern);
}

void array_free(struct array *array)
{
    region_free(&array->region);
    free(array->boxes);
    free(array->box_offsets);
    pattern_free(&array->pattern);
}

int64_t array_calls(const struct array *array)
{
    if (reads_pieces(array))
        return size_max(array->spec->pieces, 1);
    return size_mul(size_max(array->spec->steps, 1), size_max(array->most_boxes, 1));
}

struct transfer array_whole(const struct array *array, const struct variable *variable,
                            int64_t record, char *buffer)
{
    enum dtype dtype = spec_memory_dtype(array->spec);
    return (struct transfer){
        variable,      record,
        array->region, array->memory,
        dtype,         .values = buffer + record * array->record_stride * dtype_bytes(dtype)};
}

static struct transfer step_of(struct transfer transfer, int64_t step, int64_t steps)
{
    struct region whole = transfer.region;
    bool halo = transfer_has_halo(&transfer);
    transfer.region = region_step(&whole, step, steps);
    if (halo)
        return transfer;
    transfer.memory = transfer.region.box;
    transfer.values += region_offset(&whole, &transfer.region) * dtype_bytes(transfer.dtype);
    return transfer;
}

/* A rank that has run out of boxes still takes part in a collective call. */
static struct transfer box_of(const struct array *array, struct transfer transfer, int64_t index)
{
    struct box none = {.shape.dims = array->partition.shape.dims};
    transfer.memory = index < array->box_count ? array->boxes[index] : none;
    transfer.region = region_of_box(&transfer.memory);
    transfer.values +=
        array->box_offsets[size_min(index, array->box_count)] * dtype_bytes(transfer.dtype);
    return transfer;
}

struct transfer array_call(const struct array *array, const struct variable *variable,
                           int64_t record, int64_t call, char *buffer)
{
    struct transfer transfer = array_whole(array, variable, record, buffer);
    int64_t steps = size_max(array->spec->steps, 1);
    if (array->most_boxes)
        return step_of(box_of(array, transfer, call / steps), call % steps, steps);
    if (array->spec->stride.dims)
        transfer.lattice = &array->lattice;
    if (!reads_pieces(array))
        return step_of(transfer, call, steps);
    const struct kernel_context *context = array->context;
    struct box piece = {.shape = piece_shape(array)};
    uint64_t state = mix64(mix64(mix64(context->seed) + (uint64_t)context->rank) + (uint64_t)call);
    for (int axis = 0; axis < piece.shape.dims; axis++) {
        int64_t places = array->partition.shape.size[axis] - piece.shape.size[axis] + 1;
        piece.start[axis] = (int64_t)(random_next(&state) % (uint64_t)places);
    }
    transfer.region.box = transfer.memory = piece;
    transfer.values += call * box_elements(&piece) * dtype_bytes(transfer.dtype);
    return transfer;
}

/* A region's values in the pattern's type, with nothing between them. */
struct packed {
    const struct array *array;
    struct instance instance;
    char *values;
    /* Where values were converted for the check: as they were found, and converted back. */
    enum dtype dtype;
    char *found, *returned;
};

static int fill_box(const struct box *box, int64_t offset, void *argument)
{
    const struct packed *packed = argument;
    const struct pattern *pattern = &packed->array->pattern;
    pattern_fill(pattern, packed->instance, box,
                 packed->values + offset * dtype_bytes(pattern->dtype));
    return 0;
}

static int check_box(const struct box *box, int64_t offset, void *argument)
{
    const struct packed *packed = argument;
    const struct pattern *pattern = &packed->array->pattern;
    struct problem *wrong = &packed->array->context->wrong;
    if (pattern_check(pattern, packed->instance, box,
                      packed->values + offset * dtype_bytes(pattern->dtype), wrong))
        return -1;
    /* The conversion must not round a fault away. */
    offset *= dtype_bytes(packed->dtype);
    return packed->found ? values_check(packed->dtype, box, packed->returned + offset,
                                        packed->found + offset, wrong)
                         : 0;
}

static void fill_part(const struct transfer *part, struct packed *packed)
{
    region_visit(&part->region, fill_box, packed);
    transfer_unpack(part, packed->array->pattern.dtype, packed->values);
}

static void check_part(const struct transfer *part, struct packed *packed)
{
    enum dtype dtype = packed->array->pattern.dtype;
    int64_t count = region_elements(&part->region);
    transfer_pack(part, part->dtype, packed->found);
    dtype_convert(part->dtype, packed->found, dtype, packed->values, count);
    dtype_convert(dtype, packed->values, part->dtype, packed->returned, count);
    if (!packed->array->context->wrong.status)
        region_visit(&part->region, check_box, packed);
}

static int visit_values(const struct array *array, const struct transfer *transfer,
                        box_visitor *in_place,
                        void (*in_parts)(const struct transfer *, struct packed *))
{
    const struct region *region = &transfer->region;
    struct packed packed = {array,
                            {transfer->variable->number, transfer->record},
                            transfer->values,
                            .dtype = transfer->dtype};
    if (!region_elements(region) ||
        (transfer->dtype == array->pattern.dtype && !transfer_has_halo(transfer))) {
        region_visit(region, in_place, &packed);
        return 0;
    }
    int64_t size = dtype_bytes(transfer->dtype);
    struct shape ones = shape_of_ones(region->box.shape.dims);
    struct tiling tiles = tiling_in_runs(&region->box.shape, &ones, PART_BYTES / size);
    int64_t parts = region_has_runs(region) ? divide_up(region_elements(region) * size, PART_BYTES)
                                            : tiling_count(&tiles);
    struct workspace copies = {0};
    for (int64_t i = 0; i < parts; i++) {
        struct transfer part = *transfer;
        struct box tile = tiling_tile(&tiles, i);
        if (region_has_runs(region))
            part = step_of(part, i, parts);
        else
            part.region.box = box_absolute(&tile, &region->box);
        int64_t bytes = region_elements(&part.region) * size;
        if (workspace_reserve(&copies, 3 * bytes, &array->context->problem))
            return -1;
        packed.values = copies.data;
        packed.found = copies.data + bytes;
        packed.returned = copies.data + 2 * bytes;
        in_parts(&part, &packed);
    }
    workspace_free(&copies);
    return 0;
}

int array_fill(const struct array *array, const struct transfer *transfer)
{
    array->context->progress();
    return visit_values(array, transfer, fill_box, fill_part);
}

int array_check(const struct array *array, const struct transfer *transfer)
{
    struct problem *wrong = &array->context->wrong;
    if (wrong->status)
        return 0;
    array->context->progress();
    int result = visit_values(array, transfer, check_box, check_part);
    if (wrong->status && array->spec->name)
        problem_prefix(wrong, "%s: ", variable_name(transfer->variable).name);
    return result;
}

int array_fill_buffer(const struct array *array, const struct variable *variable, char *buffer)
{
    int64_t later = later_records(array);
    if (!region_elements(&array->region))
        return 0;
    if (array->spec->halo)
        buffer_poison(buffer, array->buffer_bytes);
    struct transfer all = array_whole(array, variable, 0, buffer);
    if (!array_has_runs(array) && records_overlap(array)) {
        all.region.box.shape.size[0] += later;
        all.memory.shape.size[0] += later;
        return array_fill(array, &all);
    }
    if (later && records_overlap(array)) {
        struct partition longer = array->partition;
        longer.shape.size[0] += later;
        all.region = partition_region(&longer, array->context->rank, array->context->seed);
        int result = array_fill(array, &all);
        region_free(&all.region);
        return result;
    }
    for (int64_t record = 0; record <= later; record++) {
        for (int64_t call = 0; call < array_calls(array); call++) {
            struct transfer part = array_call(array, variable, record, call, buffer);
            if (array_fill(array, &part))
                return -1;
        }
    }
    return 0;
}
