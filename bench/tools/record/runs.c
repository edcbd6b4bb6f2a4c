#include "bench/tools/record/runs.h"

#include "kernels/base/checked.h"

#include <mpi.h>

enum { DEEPEST_TYPE = 64 };

struct walk {
    struct trace *trace;
    const struct field *field;
    run_visitor *visit;
    void *argument;
    struct flat_run held; /* may still grow */
    bool failed;
    int64_t skip, left; /* bytes of a view */
};

/* Damaged notes may overflow. What comes of it is checked against the array. */
static int64_t advance(int64_t base, int64_t steps, int64_t stride)
{
    return (int64_t)((uint64_t)base + (uint64_t)steps * (uint64_t)stride);
}

static bool take_step(struct walk *walk)
{
    walk->failed |= --walk->trace->steps_left < 0;
    return !walk->failed;
}

static void release_run(struct walk *walk)
{
    const struct field *field = walk->field;
    struct flat_run run = walk->held;
    if (field->raw) {
        walk->failed |= run.start % field->scale || run.count % field->scale;
        run = (struct flat_run){run.start / field->scale, run.count / field->scale};
    } else {
        run = (struct flat_run){advance(0, run.start, field->scale),
                                advance(0, run.count, field->scale)};
    }
    walk->failed |= run.start < 0 || run.count < 0 || run.count > field->elements - run.start;
    if (run.count && !walk->failed)
        walk->visit(run, walk->argument);
}

static void add_run(struct walk *walk, int64_t start, int64_t count)
{
    if (start != advance(walk->held.start, 1, walk->held.count)) {
        release_run(walk);
        walk->held = (struct flat_run){start, 0};
    }
    walk->held.count = size_add(walk->held.count, count);
}

struct slab_axis {
    int64_t start, count, stride, block;
};

static struct slab_axis slab_axis(const int64_t *slab, int64_t form, int axis)
{
    const int64_t *is = slab + axis * form;
    if (form != SLAB_STRIDED)
        return (struct slab_axis){is[0], 1, 1, form == SLAB_BOX ? is[1] : 1};
    bool joined = is[2] == is[3] && is[1] >= 0 && is[3] >= 0;
    return joined ? (struct slab_axis){is[0], 1, 1, size_mul(is[1], is[3])}
                  : (struct slab_axis){is[0], is[1], is[2], is[3]};
}

static size_t slab_count(const struct noted_region *region, int dims)
{
    size_t form = (size_t)*region->numbers;
    return !form ? 0 : dims ? (region->count - 1) / (form * (size_t)dims) : 1;
}

static const int64_t *slab_at(const struct noted_region *region, int dims, size_t index)
{
    return region->numbers + 1 + (int64_t)index * *region->numbers * dims;
}

static bool enclose_slab(const int64_t *slab, int64_t form, struct slab_bounds *bounds)
{
    int64_t elements = 1;
    for (int axis = 0; axis < bounds->dims; axis++) {
        struct slab_axis is = slab_axis(slab, form, axis);
        if (is.count < 0 || is.stride < 0 || is.block < 0)
            return false;
        elements = size_mul(elements, size_mul(is.count, is.block));
    }
    for (int axis = 0; elements && axis < bounds->dims; axis++) {
        struct slab_axis is = slab_axis(slab, form, axis);
        int64_t span = size_add(size_mul(is.count - 1, is.stride), is.block);
        if (span > INT64_MAX / 4)
            return false;
        bool first = !bounds->elements;
        bounds->low[axis] = first ? is.start : size_min(bounds->low[axis], is.start);
        bounds->high[axis] =
            first ? is.start + span : size_max(bounds->high[axis], is.start + span);
    }
    bounds->elements = size_add(bounds->elements, elements);
    return bounds->elements < SIZE_OVERFLOW;
}

const struct slab_bounds *slab_bounds(struct trace *trace, struct noted_region *region, int dims)
{
    if (!region || (region->bounds && region->bounds->dims == dims))
        return region ? region->bounds : NULL;
    int64_t form = *region->numbers;
    struct slab_bounds bounds = {.dims = dims};
    if (form && form != SLAB_POINT && form != SLAB_BOX && form != SLAB_STRIDED)
        return NULL;
    for (size_t i = 0; i < slab_count(region, dims); i++)
        if (!enclose_slab(slab_at(region, dims, i), form, &bounds))
            return NULL;
    region->bounds = trace_allocate(trace, 1, sizeof bounds);
    *region->bounds = bounds;
    return region->bounds;
}

/* The slab is whole along the axes after `last`, which have `below` elements. */
static void walk_axes(struct walk *walk, const struct slab_axis *axes, int axis, int last,
                      int64_t below, int64_t above)
{
    const struct slab_axis *is = &axes[axis];
    int64_t base = advance(is->start, above, walk->field->size[axis]);
    for (int64_t i = 0; i < is->count && take_step(walk); i++) {
        int64_t start = advance(base, i, is->stride);
        if (axis == last)
            add_run(walk, advance(0, start, below), size_mul(is->block, below));
        for (int64_t j = 0; axis < last && j < is->block && take_step(walk); j++)
            walk_axes(walk, axes, axis + 1, last, below, advance(start, 1, j));
    }
}

static void walk_slab(struct walk *walk, const int64_t *slab, int64_t form, int64_t shift)
{
    const struct field *field = walk->field;
    struct slab_axis axes[NOTES_MAX_DIMS] = {{0, 1, 1, 1}};
    for (int axis = 0; axis < field->dims; axis++) {
        axes[axis] = slab_axis(slab, form, axis);
        if (!axes[axis].count || !axes[axis].block)
            return;
    }
    if (field->dims)
        axes[field->shift_axis].start += shift - field->origin;
    int last = field->dims ? field->dims - 1 : 0;
    int64_t below = 1;
    while (last > 0 && axes[last].count == 1 && axes[last].block == field->size[last])
        below = size_mul(below, field->size[last--]);
    walk_axes(walk, axes, 0, last, below, 0);
}

struct parser {
    struct trace *trace;
    const int64_t *next, *end;
};

static struct view_type *wrap(struct parser *parser, struct view_type *child, struct view_type type)
{
    struct view_type *made = trace_allocate(parser->trace, 1, sizeof *made);
    *made = type;
    made->children = trace_allocate(parser->trace, 1, sizeof(struct view_type *));
    *made->children = child;
    return made;
}

/* A process's part of one axis of a darray, in indexes. */
static struct view_type distributed_axis(int64_t size, int64_t how, int64_t block, int64_t parts,
                                         int64_t part)
{
    if (how == MPI_DISTRIBUTE_NONE)
        return (struct view_type){.blocks = 1, .length = size, .last_length = size};
    if (block < 1)
        block = how == MPI_DISTRIBUTE_BLOCK ? divide_up(size, parts) : 1;
    struct view_type axis = {
        .length = block, .offset = size_mul(part, block), .stride = size_mul(parts, block)};
    axis.blocks = axis.offset < size ? divide_up(size - axis.offset, axis.stride) : 0;
    if (axis.blocks)
        axis.last_length = size_min(block, size - axis.offset - (axis.blocks - 1) * axis.stride);
    return axis;
}

/* A subarray or a darray, as one type for each axis. */
static struct view_type *nest_axes(struct parser *parser, bool distributed, const int64_t *is,
                                   int64_t count, struct view_type *type)
{
    int64_t head = distributed ? 3 : 1, dims = count >= head ? is[head - 1] : 0;
    if (dims < 1 || dims > NOTES_MAX_DIMS || count != head + (distributed ? 4 : 3) * dims + 1)
        return NULL;
    const int64_t *sizes = is + head;
    struct shape array = {.dims = dims < MAX_DIMS ? (int)dims + 1 : 0};
    int64_t parts[NOTES_MAX_DIMS], rank = distributed ? is[1] : 0;
    for (int64_t axis = dims - 1; axis >= 0; axis--) {
        int64_t along = distributed ? sizes[3 * dims + axis] : 1;
        if (along < 1 || rank < 0 || sizes[axis] < 1 || (!distributed && sizes[dims + axis] < 0))
            return NULL;
        parts[axis] = rank % along;
        rank /= along;
    }
    if (array.dims)
        array.size[dims] = type->extent;
    for (int64_t fastest = 0; fastest < dims; fastest++) {
        int64_t axis = is[count - 1] == MPI_ORDER_C ? dims - 1 - fastest : fastest;
        const int64_t *of = sizes + axis;
        struct view_type row =
            distributed ? distributed_axis(of[0], of[dims], of[2 * dims], of[3 * dims], parts[axis])
                        : (struct view_type){.blocks = 1,
                                             .length = of[dims],
                                             .last_length = of[dims],
                                             .offset = of[2 * dims]};
        int64_t indexes =
            row.blocks ? size_add(size_mul(row.blocks - 1, row.length), row.last_length) : 0;
        row.size = size_mul(indexes, type->size);
        row.extent = advance(0, of[0], type->extent);
        row.offset = advance(0, row.offset, type->extent);
        row.stride = advance(0, row.stride, type->extent);
        row.dense = type->dense && indexes == of[0];
        type = wrap(parser, type, row);
        if (array.dims)
            array.size[dims - 1 - fastest] = of[0];
    }
    type->array = array;
    return type;
}

/* `is` has the integers, and then the addresses. */
static bool set_blocks(struct view_type *type, int64_t combiner, const int64_t *is, int64_t count)
{
    const struct view_type *child = *type->children;
    bool in_bytes = combiner == MPI_COMBINER_HVECTOR || combiner == MPI_COMBINER_HINDEXED ||
                    combiner == MPI_COMBINER_HINDEXED_BLOCK || combiner == MPI_COMBINER_STRUCT;
    type->stride = in_bytes ? 1 : child->extent;
    type->blocks = count ? is[0] : 0;
    if (combiner == MPI_COMBINER_DUP || combiner == MPI_COMBINER_RESIZED ||
        (combiner == MPI_COMBINER_CONTIGUOUS && count == 1)) {
        type->blocks = 1;
        type->length = combiner == MPI_COMBINER_CONTIGUOUS ? is[0] : 1;
        type->dense = child->dense && type->size == type->extent;
        type->array = child->array;
    } else if ((combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_HVECTOR) &&
               count == 3) {
        type->length = is[1];
        type->stride = advance(0, is[2], type->stride);
    } else if ((combiner == MPI_COMBINER_INDEXED_BLOCK ||
                combiner == MPI_COMBINER_HINDEXED_BLOCK) &&
               count >= 2 && count == 2 + is[0]) {
        type->length = is[1];
        type->places = is + 2;
    } else if ((combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_HINDEXED ||
                combiner == MPI_COMBINER_STRUCT) &&
               count && count == 1 + 2 * is[0]) {
        type->lengths = is + 1;
        type->places = is + 1 + is[0];
    } else {
        return false;
    }
    type->last_length = type->length;
    return true;
}

static struct view_type *parse_type(struct parser *parser, int depth)
{
    const int64_t *head = parser->next;
    if (parser->end - head < 6 || depth > DEEPEST_TYPE || head[1] < 0 || head[3] < 0 ||
        head[4] < 0 || head[5] < 0 || head[3] + head[4] + head[5] > parser->end - head - 6)
        return NULL;
    int64_t combiner = head[0], count = head[3] + head[4], types = head[5];
    parser->next = head + 6 + count;
    struct view_type *type = trace_allocate(parser->trace, 1, sizeof *type);
    *type = (struct view_type){.size = head[1], .extent = head[2]};
    type->dense = !types && type->size == type->extent;
    if (!types)
        return type;
    type->children = trace_allocate(parser->trace, (size_t)types, sizeof(struct view_type *));
    for (int64_t i = 0; i < types; i++)
        if (!(type->children[i] = parse_type(parser, depth + 1)))
            return NULL;
    if (combiner == MPI_COMBINER_SUBARRAY || combiner == MPI_COMBINER_DARRAY)
        return nest_axes(parser, combiner == MPI_COMBINER_DARRAY, head + 6, count, *type->children);
    type->is_structure = combiner == MPI_COMBINER_STRUCT;
    bool known = set_blocks(type, combiner, head + 6, count);
    return known && (!type->is_structure || types == type->blocks) ? type : NULL;
}

const struct view_type *view_type(struct trace *trace, struct noted_region *region)
{
    if (region && !region->view && !region->no_view) {
        struct parser parser = {trace, region->numbers, region->numbers + region->count};
        region->view = parse_type(&parser, 0);
        region->no_view = !region->view;
    }
    return region && region->view && region->view->size ? region->view : NULL;
}

static void walk_types(struct walk *walk, const struct view_type *type, int64_t base,
                       int64_t count);

static void walk_blocks(struct walk *walk, const struct view_type *type, int64_t base)
{
    int64_t first = 0, each = size_mul(size_max(type->length, 0), type->children[0]->size);
    if (!type->lengths && each && type->blocks > 0) {
        first = size_min(walk->skip / each, type->blocks - 1);
        walk->skip -= first * each;
    }
    for (int64_t i = first; i < type->blocks && walk->left && take_step(walk); i++) {
        int64_t length = type->lengths          ? type->lengths[i]
                         : i < type->blocks - 1 ? type->length
                                                : type->last_length;
        int64_t place = advance(type->offset, type->places ? type->places[i] : i, type->stride);
        walk_types(walk, type->children[type->is_structure ? i : 0], advance(base, 1, place),
                   size_max(length, 0));
    }
}

static void walk_bytes(struct walk *walk, int64_t base, int64_t bytes)
{
    bytes = size_min(bytes - walk->skip, walk->left);
    add_run(walk, advance(base, 1, walk->skip), bytes);
    walk->left -= bytes;
    walk->skip = 0;
}

static void walk_types(struct walk *walk, const struct view_type *type, int64_t base, int64_t count)
{
    int64_t bytes = size_mul(type->size, count);
    if (walk->skip >= bytes) {
        walk->skip -= bytes;
        return;
    }
    if (type->dense) {
        walk_bytes(walk, base, bytes);
        return;
    }
    int64_t first = walk->skip / type->size;
    walk->skip %= type->size;
    for (int64_t i = first; i < count && walk->left && take_step(walk); i++) {
        if (type->children)
            walk_blocks(walk, type, advance(base, i, type->extent));
        else
            walk_bytes(walk, advance(base, i, type->extent), type->size);
    }
}

int field_visit(struct trace *trace, const struct field *field,
                const struct noted_transfer *transfer, run_visitor *visit, void *argument)
{
    struct walk walk = {
        trace, field, visit, argument, .skip = transfer->position, .left = transfer->bytes};
    const struct noted_region *region = transfer->region;
    if (field->raw)
        walk_types(&walk, region->view, advance(transfer->shift, -1, field->origin), INT64_MAX);
    for (size_t i = 0; !field->raw && i < slab_count(region, field->dims); i++)
        walk_slab(&walk, slab_at(region, field->dims, i), *region->numbers, transfer->shift);
    release_run(&walk);
    return walk.failed ? -1 : 0;
}

static void keep_start(struct flat_run run, void *start)
{
    *(int64_t *)start = run.start;
}

int64_t view_locate(struct trace *trace, const struct noted_transfer *transfer, int64_t position)
{
    struct field file = {.raw = true, .scale = 1, .elements = INT64_MAX / 4};
    struct noted_transfer byte = *transfer;
    int64_t start = -1;
    byte.position = position;
    byte.bytes = 1;
    if (view_type(trace, transfer->region))
        field_visit(trace, &file, &byte, keep_start, &start);
    return start;
}
