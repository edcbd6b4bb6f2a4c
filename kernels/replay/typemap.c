#include "kernels/replay/typemap.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST_TYPE = 64, MOST_AXES = 64 };

/* Sums and products stick at this once they are out of bounds. */
#define TOO_FAR INT64_MAX

static bool is_near(int64_t value)
{
    return value >= -FARTHEST_BYTE && value <= FARTHEST_BYTE;
}

static int64_t plus(int64_t a, int64_t b)
{
    return is_near(a) && is_near(b) && is_near(a + b) ? a + b : TOO_FAR;
}

static int64_t times(int64_t a, int64_t b)
{
    int64_t product = size_mul(a, b);
    return is_near(a) && is_near(b) && is_near(product) ? product : TOO_FAR;
}

struct typemap *typemap_keep(struct typemap *type)
{
    type->references++;
    return type;
}

void typemap_release(struct typemap *type)
{
    if (!type || --type->references)
        return;
    for (size_t i = 0; i < type->part_count; i++)
        typemap_release(type->parts[i]);
    for (size_t i = 0; i < type->block_count; i++)
        typemap_release(type->blocks[i].type);
    free(type->arguments);
    free(type->parts);
    free(type->blocks);
    free(type);
}

static bool widen(int64_t count, int64_t step, int64_t *first, int64_t *past)
{
    int64_t reach = times(count - 1, step);
    *first = plus(*first, size_min(reach, 0));
    *past = plus(*past, size_max(reach, 0));
    return is_near(*first) && is_near(*past);
}

bool typemap_bounds(const struct typemap *type, int64_t count, int64_t *first, int64_t *past)
{
    bool empty = count == 0 || type->size == 0;
    *first = empty ? 0 : type->first;
    *past = empty ? 0 : type->past;
    return empty || (is_near(times(count, type->size)) && widen(count, type->extent, first, past));
}

static struct typemap *new_typemap(int64_t extent)
{
    struct typemap *type = xcalloc(1, sizeof *type);
    *type = (struct typemap){.references = 1, .extent = extent, .repeats = 1};
    return type;
}

static bool add_block(struct typemap *to, int64_t at, int64_t length, struct typemap *type)
{
    if (length > 0 && type->size > 0)
        *APPEND(to->blocks, to->block_count) =
            (struct type_block){.at = at, .length = length, .type = typemap_keep(type)};
    return length >= 0 && is_near(at);
}

static bool copies_ascend(const struct typemap *type, int64_t count)
{
    return type->ascending && (count <= 1 || type->extent >= type->past - type->first);
}

/* Finds the size and the bounds from the blocks. */
static bool sum_up(struct typemap *type)
{
    int64_t bytes = 0;
    type->dense = type->ascending = true;
    for (size_t i = 0; i < type->block_count; i++) {
        struct type_block *block = &type->blocks[i];
        const struct typemap *part = block->type;
        int64_t first, past;
        if (!is_near(block->at) || !typemap_bounds(part, block->length, &first, &past))
            return false;
        first += block->at;
        past += block->at;
        type->dense &= part->dense && (block->length == 1 || part->extent == part->size) &&
                       (i == 0 || first == type->past);
        type->ascending &= copies_ascend(part, block->length) && (i == 0 || first >= type->past);
        type->first = i ? size_min(type->first, first) : first;
        type->past = i ? size_max(type->past, past) : past;
        block->before = bytes;
        bytes = plus(bytes, block->length * part->size);
    }
    type->dense &= type->repeats == 1 || type->stride == bytes;
    type->ascending &= type->repeats == 1 || type->stride >= type->past - type->first;
    type->size = times(bytes, type->repeats);
    return type->repeats >= 0 && is_near(type->size) && is_near(type->extent) &&
           (type->size == 0 || widen(type->repeats, type->stride, &type->first, &type->past));
}

/* A rank's share of one axis of an array: every `period`-th block, from index `start` on. */
struct axis_share {
    int64_t size, start, block, period;
};

/* Puts an axis around `*inner`, which it replaces. */
static bool wrap_in_axis(struct typemap **inner, struct axis_share share)
{
    int64_t step = (*inner)->extent, left = size_max(share.size - share.start, 0);
    struct typemap *whole = new_typemap(0), *axis = new_typemap(times(share.size, step));
    whole->repeats = left < share.block ? 0 : (left - share.block) / share.period + 1;
    whole->stride = whole->repeats > 1 ? times(share.period, step) : 0;
    int64_t rest = plus(share.start, times(whole->repeats, share.period));
    bool valid = add_block(whole, 0, share.block, *inner) && sum_up(whole) &&
                 add_block(axis, times(share.start, step), 1, whole) &&
                 (rest >= share.size || !share.block ||
                  add_block(axis, times(rest, step), share.size - rest, *inner)) &&
                 sum_up(axis);
    typemap_release(whole);
    typemap_release(*inner);
    *inner = axis;
    return valid;
}

static bool lay_out_axes(struct typemap *type, const struct axis_share *shares, int64_t axes,
                         int64_t order)
{
    struct typemap *inner = typemap_keep(type->parts[0]);
    bool valid = order == AXES_C || order == AXES_FORTRAN;
    for (int64_t i = 0; valid && i < axes; i++)
        valid = wrap_in_axis(&inner, shares[order == AXES_C ? axes - 1 - i : i]);
    valid = valid && add_block(type, 0, 1, inner);
    typemap_release(inner);
    return valid;
}

static bool lay_out_subarray(struct typemap *type)
{
    struct axis_share shares[MOST_AXES];
    int64_t axes = type->arguments[0];
    const int64_t *sizes = type->arguments + 1, *counts = sizes + axes, *starts = counts + axes;
    for (int64_t i = 0; i < axes; i++) {
        if (sizes[i] < 1 || counts[i] < 0 || starts[i] < 0 || starts[i] + counts[i] > sizes[i])
            return false;
        shares[i] = (struct axis_share){sizes[i], starts[i], counts[i], sizes[i]};
    }
    return lay_out_axes(type, shares, axes, starts[axes]);
}

static bool lay_out_darray(struct typemap *type)
{
    struct axis_share shares[MOST_AXES];
    int64_t ranks = 1, rank = type->arguments[1], axes = type->arguments[2];
    const int64_t *sizes = type->arguments + 3, *dealings = sizes + axes, *blocks = dealings + axes,
                  *grid = blocks + axes;
    for (int64_t i = axes - 1; i >= 0; i--) {
        if (sizes[i] < 1 || grid[i] < 1 || blocks[i] < 0 || dealings[i] < 0 ||
            dealings[i] > DEALT_CYCLIC || !is_near(ranks))
            return false;
        int64_t usual = dealings[i] == DEALT_CYCLIC ? 1 : divide_up(sizes[i], grid[i]);
        int64_t block = blocks[i] && dealings[i] != DEALT_NONE ? blocks[i] : usual;
        shares[i] = (struct axis_share){sizes[i], times(rank / ranks % grid[i], block), block,
                                        times(block, grid[i])};
        ranks = times(ranks, grid[i]);
        if (!is_near(shares[i].period) ||
            (dealings[i] != DEALT_CYCLIC && shares[i].period < sizes[i]) || rank < 0)
            return false;
    }
    return ranks == type->arguments[0] && rank < ranks &&
           lay_out_axes(type, shares, axes, grid[axes]);
}

static bool has_one_length(enum type_kind kind)
{
    return kind == TYPE_INDEXED_BLOCK || kind == TYPE_HINDEXED_BLOCK;
}

static bool lay_out_list(struct typemap *type)
{
    int64_t count = type->arguments[0];
    bool one_length = has_one_length(type->kind);
    bool in_bytes = type->kind != TYPE_INDEXED && type->kind != TYPE_INDEXED_BLOCK;
    const int64_t *lengths = type->arguments + 1, *places = lengths + (one_length ? 1 : count);
    for (int64_t i = 0; i < count; i++) {
        struct typemap *part = type->parts[type->kind == TYPE_STRUCT ? i : 0];
        if (!add_block(type, times(places[i], in_bytes ? 1 : part->extent),
                       lengths[one_length ? 0 : i], part))
            return false;
    }
    return true;
}

static bool lay_out(struct typemap *type)
{
    const int64_t *given = type->arguments;
    switch (type->kind) {
    case TYPE_DUP:
    case TYPE_RESIZED:
        return add_block(type, 0, 1, type->parts[0]);
    case TYPE_CONTIGUOUS:
        return add_block(type, 0, given[0], type->parts[0]);
    case TYPE_VECTOR:
    case TYPE_HVECTOR:
        type->repeats = given[0];
        type->stride = times(given[2], type->kind == TYPE_VECTOR ? type->parts[0]->extent : 1);
        return add_block(type, 0, given[1], type->parts[0]);
    case TYPE_SUBARRAY:
        return lay_out_subarray(type);
    case TYPE_DARRAY:
        return lay_out_darray(type);
    default:
        return lay_out_list(type);
    }
}

/* A kind has `fixed` arguments, and `each` more for each that the one at `count_at` counts. */
static const struct {
    int fixed, each, count_at;
} arities[TYPE_KINDS] = {
    [TYPE_BASIC] = {1, 0, 0},          [TYPE_DUP] = {0, 0, 0},
    [TYPE_CONTIGUOUS] = {1, 0, 0},     [TYPE_VECTOR] = {3, 0, 0},
    [TYPE_HVECTOR] = {3, 0, 0},        [TYPE_INDEXED] = {1, 2, 0},
    [TYPE_HINDEXED] = {1, 2, 0},       [TYPE_INDEXED_BLOCK] = {2, 1, 0},
    [TYPE_HINDEXED_BLOCK] = {2, 1, 0}, [TYPE_STRUCT] = {1, 2, 0},
    [TYPE_SUBARRAY] = {2, 3, 0},       [TYPE_DARRAY] = {4, 4, 2},
    [TYPE_RESIZED] = {2, 0, 0},
};

static bool take_arguments(struct typemap *type, const int64_t *numbers, size_t count)
{
    int64_t fixed = arities[type->kind].fixed, each = arities[type->kind].each;
    if ((int64_t)count < fixed)
        return false;
    int64_t listed = each ? numbers[arities[type->kind].count_at] : 0;
    int64_t parts = type->kind == TYPE_STRUCT ? listed : type->kind != TYPE_BASIC;
    bool has_axes = type->kind == TYPE_SUBARRAY || type->kind == TYPE_DARRAY;
    if (listed < has_axes || (has_axes && listed > MOST_AXES) ||
        (int64_t)count != fixed + each * listed + parts)
        return false;
    type->argument_count = count - (size_t)parts;
    type->parts = xcalloc((size_t)parts + 1, sizeof(struct typemap *));
    type->arguments = xcalloc(type->argument_count + 1, sizeof *numbers);
    memcpy(type->arguments, numbers, type->argument_count * sizeof *numbers);
    return true;
}

static void add_part(struct typemap *type, struct typemap *part)
{
    type->parts[type->part_count++] = part;
    type->depth = (int)size_max(type->depth, part->depth + 1);
}

static int describe(struct typemap *type, const int64_t *numbers, size_t count,
                    struct typemap *const *slots, struct problem *problem)
{
    int64_t size = type->size;
    if (!take_arguments(type, numbers, count))
        return FAIL(problem, "a datatype has not the arguments of its constructor");
    for (size_t i = type->argument_count; i < count; i++) {
        if (numbers[i] < 0 || numbers[i] >= CALLS_TYPES || !slots[numbers[i]])
            return FAIL(problem, "a datatype is made of one that is not defined");
        add_part(type, typemap_keep(slots[numbers[i]]));
    }
    if (type->depth > DEEPEST_TYPE)
        return FAIL(problem, "datatypes nest deeper than the limit of %d", DEEPEST_TYPE);
    if (type->kind == TYPE_BASIC) {
        type->past = size;
        type->dense = type->ascending = true;
        return size >= 0 ? 0 : FAIL(problem, "a datatype has a negative size");
    }
    if (!lay_out(type) || !sum_up(type))
        return FAIL(problem, "a datatype has an argument that is out of range");
    if (type->size != size)
        return FAIL(problem, "a datatype claims %lld bytes, and has %lld", (long long)size,
                    (long long)type->size);
    return 0;
}

int typemap_create(const int64_t *numbers, size_t count, struct typemap *const *slots,
                   struct typemap **type, struct problem *problem)
{
    enum { KIND, SIZE, LOWER, EXTENT, HEAD };
    if (count < HEAD || numbers[KIND] < 0 || numbers[KIND] >= TYPE_KINDS)
        return FAIL(problem, "a datatype is of no known kind");
    for (size_t i = 0; i < count; i++)
        if (!is_near(numbers[i]))
            return FAIL(problem, "a datatype has an argument that is out of range");
    struct typemap *made = new_typemap(numbers[EXTENT]);
    made->kind = (enum type_kind)numbers[KIND];
    made->size = numbers[SIZE];
    made->lower = numbers[LOWER];
    if (describe(made, numbers + HEAD, count - HEAD, slots, problem)) {
        typemap_release(made);
        return -1;
    }
    *type = made;
    return 0;
}

static const struct type_block *block_at(const struct typemap *type, int64_t skip)
{
    size_t low = 0, high = skip ? type->block_count : 1;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(type->blocks[middle].before <= skip ? &low : &high) = middle;
    }
    return &type->blocks[low];
}

static void walk_one_copy(const struct typemap *type, int64_t origin, int64_t skip, int64_t bytes,
                          run_visitor *visit, void *argument)
{
    int64_t repeat_bytes = type->size / type->repeats;
    origin += skip / repeat_bytes * type->stride;
    skip %= repeat_bytes;
    const struct type_block *block = block_at(type, skip);
    for (skip -= block->before; bytes > 0; skip = 0) {
        int64_t share = size_min(bytes, block->length * block->type->size - skip);
        typemap_walk(block->type, origin + block->at, skip, share, visit, argument);
        bytes -= share;
        if (++block == type->blocks + type->block_count && bytes) {
            block = type->blocks;
            origin += type->stride;
        }
    }
}

void typemap_walk(const struct typemap *type, int64_t origin, int64_t skip, int64_t bytes,
                  run_visitor *visit, void *argument)
{
    if (bytes <= 0)
        return;
    if (type->dense && type->extent == type->size) {
        visit(argument, origin + type->first + skip, bytes);
        return;
    }
    int64_t copy = skip / type->size;
    for (skip %= type->size; bytes > 0; copy++, skip = 0) {
        int64_t share = size_min(bytes, type->size - skip), at = origin + copy * type->extent;
        if (type->dense)
            visit(argument, at + type->first + skip, share);
        else
            walk_one_copy(type, at, skip, share, visit, argument);
        bytes -= share;
    }
}

struct byte_ranges {
    struct byte_range {
        int64_t first, past;
    } * items;
    size_t count;
};

static void add_range(void *argument, int64_t at, int64_t bytes)
{
    struct byte_ranges *ranges = argument;
    *APPEND(ranges->items, ranges->count) = (struct byte_range){at, at + bytes};
}

static int by_first_byte(const void *left, const void *right)
{
    const struct byte_range *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

bool typemap_overlaps(const struct typemap *type, int64_t count)
{
    struct byte_ranges ranges = {0};
    int64_t first, past;
    if (copies_ascend(type, count) || !typemap_bounds(type, count, &first, &past))
        return false;
    bool overlaps = count * type->size > past - first;
    if (!overlaps)
        typemap_walk(type, 0, 0, count * type->size, add_range, &ranges);
    if (ranges.count)
        qsort(ranges.items, ranges.count, sizeof *ranges.items, by_first_byte);
    for (size_t i = 1; i < ranges.count; i++)
        overlaps |= ranges.items[i].first < ranges.items[i - 1].past;
    free(ranges.items);
    return overlaps;
}

/* Gives each block of a list a new place. Those that touched still do, and the others do not. */
static bool place_blocks(struct typemap *near, const struct typemap *far)
{
    enum { GAP = 64 };
    int64_t count = far->arguments[0], end = 0, far_end = 0;
    bool one_length = has_one_length(far->kind);
    int64_t *lengths = near->arguments + 1, *places = lengths + (one_length ? 1 : count);
    for (int64_t i = 0; i < count; i++) {
        int64_t first, past;
        if (!typemap_bounds(near->parts[far->kind == TYPE_STRUCT ? i : 0],
                            lengths[one_length ? 0 : i], &first, &past) ||
            !is_near(end))
            return false;
        int64_t start = places[i] + first == far_end ? end : round_up(end + 1, GAP);
        far_end = places[i] + past;
        places[i] = start - first;
        end = places[i] + past;
    }
    return lay_out_list(near) && sum_up(near);
}

struct typemap *typemap_gathered(struct typemap *type)
{
    enum type_kind kind = type->kind;
    if (type->size == 0 || type->past - type->first <= GIB + 16 * type->size)
        return typemap_keep(type);
    if (kind == TYPE_DUP || kind == TYPE_RESIZED)
        return typemap_gathered(type->parts[0]);
    if (kind != TYPE_HINDEXED && kind != TYPE_HINDEXED_BLOCK && kind != TYPE_STRUCT)
        return typemap_keep(type);
    struct typemap *near = new_typemap(0);
    near->kind = kind;
    near->parts = xcalloc(type->part_count + 1, sizeof(struct typemap *));
    near->argument_count = type->argument_count;
    near->arguments = xcalloc(type->argument_count, sizeof(int64_t));
    memcpy(near->arguments, type->arguments, type->argument_count * sizeof(int64_t));
    for (size_t i = 0; i < type->part_count; i++)
        add_part(near, i && type->parts[i] == type->parts[i - 1]
                           ? typemap_keep(near->parts[i - 1])
                           : typemap_gathered(type->parts[i]));
    if (!place_blocks(near, type)) {
        typemap_release(near);
        return typemap_keep(type);
    }
    near->lower = near->first;
    near->extent = near->past - near->first;
    return near;
}
