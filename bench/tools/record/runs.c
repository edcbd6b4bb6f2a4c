#include "bench/tools/record/runs.h"

#include "bench/tools/record/type_constants.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST_TYPE = 64, BYTES_AT_ONCE = 65536 };

struct walk {
    struct trace *trace;
    const struct field *field;
    flat_visitor *visit;
    void *argument;
    struct flat_run held; /* may still grow */
    bool failed;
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

static bool span_block(struct trace *trace, const struct field *field, struct noted_transfer *is,
                       int64_t *stride)
{
    const struct noted_region *slab = is->region;
    if (*slab->numbers != SLAB_STRIDED || slab_count(slab, field->dims) != 1)
        return false;
    struct noted_region *block = is->region = trace_allocate(trace, 1, sizeof *block);
    *block = (struct noted_region){.id = ~slab->id, .count = 1 + 2 * (size_t)field->dims};
    block->numbers = trace_allocate(trace, block->count, sizeof *block->numbers);
    block->numbers[0] = SLAB_BOX;
    for (int axis = 0; axis < field->dims; axis++) {
        struct slab_axis part = slab_axis(slab_at(slab, field->dims, 0), SLAB_STRIDED, axis);
        int64_t step = part.count > 1 ? part.stride : 1;
        int64_t first = part.start + (axis == field->shift_axis ? is->shift - field->origin : 0);
        if (step < 1 || (step > 1 && part.block != 1) || first % step ||
            (stride[axis] && stride[axis] != step))
            return false;
        stride[axis] = step;
        block->numbers[1 + 2 * axis] = part.start;
        block->numbers[2 + 2 * axis] =
            size_min(size_mul(size_mul(part.count, step), part.block), field->size[axis] - first);
    }
    return true;
}

struct noted_transfer *field_blocks(struct trace *trace, const struct field *field, int64_t *stride)
{
    struct noted_transfer *blocks = xcalloc(field->count, sizeof *blocks);
    bool alike = true, strided = false;
    for (size_t i = 0; alike && i < field->count; i++) {
        blocks[i] = field->transfers[i];
        alike = span_block(trace, field, &blocks[i], stride);
    }
    for (int axis = 0; axis < field->dims; axis++)
        strided |= stride[axis] > 1;
    if (alike && strided)
        return blocks;
    free(blocks);
    return NULL;
}

const struct slab_bounds *slab_bounds(struct trace *trace, struct noted_region *region, int dims)
{
    if (!region || !region->count)
        return NULL;
    if (region->bounds && region->bounds->dims == dims)
        return region->bounds;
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

static bool kind_has_parts(enum type_kind kind, const int64_t *arguments, size_t count)
{
    return (int64_t)count == (kind == TYPE_STRUCT ? *arguments : kind != TYPE_BASIC);
}

/* The notes of release 0.1.0 have a view's datatype as its region. Returns NULL if it is none. */
static struct typemap *parse_type(const int64_t **next, const int64_t *end, int depth)
{
    enum { COMBINER, SIZE, EXTENT, INTEGERS, ADDRESSES, PARTS, HEAD, NEW_HEAD = 4 };
    const int64_t *head = *next;
    if (end - head < HEAD || depth > DEEPEST_TYPE || head[INTEGERS] < 0 || head[ADDRESSES] < 0 ||
        head[PARTS] < 0 || head[INTEGERS] + head[ADDRESSES] + head[PARTS] > end - head - HEAD)
        return NULL;
    size_t arguments = (size_t)(head[INTEGERS] + head[ADDRESSES]), count = (size_t)head[PARTS],
           made = 0;
    int64_t *numbers = xcalloc(NEW_HEAD + arguments + count + 1, sizeof *numbers);
    struct typemap **parts = xcalloc(count + 1, sizeof(struct typemap *)), *type = NULL;
    enum type_kind kind = count ? type_kind_of(head[COMBINER]) : TYPE_BASIC;
    memcpy(numbers, (int64_t[NEW_HEAD]){kind, head[SIZE], 0, head[EXTENT]},
           sizeof(int64_t[NEW_HEAD]));
    memcpy(numbers + NEW_HEAD, head + HEAD, arguments * sizeof *numbers);
    name_constants(kind, numbers + NEW_HEAD, arguments);
    for (*next += HEAD + arguments;
         made < count && (parts[made] = parse_type(next, end, depth + 1)); made++)
        numbers[NEW_HEAD + arguments + made] = (int64_t)made;
    /* Only the last `count` numbers may be taken for parts. */
    if (made == count && kind_has_parts(kind, numbers + NEW_HEAD, count))
        typemap_create(numbers, NEW_HEAD + (count ? arguments + count : 1), parts, &type,
                       &(struct problem){0});
    while (made)
        typemap_release(parts[--made]);
    free(parts);
    free(numbers);
    return type;
}

static bool has_view(struct noted_region *region)
{
    if (region && !region->view && !region->no_view) {
        const int64_t *next = region->numbers;
        region->view = parse_type(&next, next + region->count, 0);
        region->no_view = !region->view;
    }
    return region && region->view && region->view->size;
}

static void add_bytes(void *walk, int64_t at, int64_t bytes)
{
    if (take_step(walk))
        add_run(walk, at, bytes);
}

static void walk_view(struct walk *walk, const struct noted_transfer *is)
{
    const struct typemap *view = is->region->view;
    int64_t first, past,
        share = view->dense && view->extent == view->size ? is->bytes : BYTES_AT_ONCE;
    walk->failed |=
        is->position < 0 ||
        !typemap_bounds(view, divide_up(is->position + is->bytes, view->size), &first, &past);
    for (int64_t done = 0; done < is->bytes && !walk->failed; done += share)
        typemap_walk(view, is->shift - walk->field->origin, is->position + done,
                     size_min(share, is->bytes - done), add_bytes, walk);
}

int field_visit(struct trace *trace, const struct field *field,
                const struct noted_transfer *transfer, flat_visitor *visit, void *argument)
{
    struct walk walk = {.trace = trace, .field = field, .visit = visit, .argument = argument};
    const struct noted_region *region = transfer->region;
    if (field->raw)
        walk_view(&walk, transfer);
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
    if (has_view(transfer->region))
        field_visit(trace, &file, &byte, keep_start, &start);
    return start;
}
