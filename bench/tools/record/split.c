#include "bench/tools/record/split.h"

#include "kernels/base/checked.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/map_format.h"
#include "kernels/model/decomp.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An array that another rank than 0 owns whole takes a map, which has a line for each rank. */
enum { MOST_RUNS = 1 << 25, MOST_MEMBERS_FOR_OWNERS = 512 };
/* A grid stands for blocks of which the largest exceeds its own by no more than this. */
#define MOST_UNEVEN 1.1
/* Calls are kept apart where joining them would save more than a fifth of the runs. */
#define MOST_JOINED 1.25

struct share {
    const struct shape *shape;
    struct box bounds;
    int64_t elements, runs;
};

struct owned_run {
    int64_t start, count;
    int member;
};

struct owned_runs {
    struct owned_run *items;
    size_t count;
    int member; /* whose runs are being added */
};

uint64_t field_signature(struct trace *trace, const struct field *field)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < field->count; i++) {
        const struct noted_transfer *is = &field->transfers[i];
        uint64_t place = (uint64_t)is->shift - (uint64_t)field->origin;
        if (field->raw) {
            int64_t size = is->region->view->size;
            place = (uint64_t)view_locate(trace, is, is->position) - (uint64_t)field->origin;
            place = mix64(mix64(place) + (uint64_t)is->bytes) + (uint64_t)(is->position % size);
        }
        sum += mix64(mix64(mix64(place) + (uint64_t)is->region->id) + (uint64_t)is->member);
    }
    return sum;
}

static void add_to_share(struct flat_run run, void *argument)
{
    struct share *share = argument;
    struct box box = {.shape.dims = share->shape->dims};
    int64_t first = run.start, last = run.start + run.count - 1;
    for (int axis = box.shape.dims - 1; axis >= 0; axis--) {
        int64_t size = share->shape->size[axis];
        bool wraps = first / size != last / size;
        box.start[axis] = wraps ? 0 : first % size;
        box.shape.size[axis] = wraps ? size : last - first + 1;
        first /= size;
        last /= size;
    }
    share->bounds = share->runs++ ? box_enclose(&share->bounds, &box) : box;
    share->elements = size_add(share->elements, run.count);
}

static int64_t runs_of_box(const struct box *box, const struct shape *shape)
{
    int outer_axes;
    return box_elements(box) ? box_elements(box) / box_run_length(box, shape, &outer_axes) : 0;
}

static bool has_blocks_of(const struct shape *grid, const struct share *shares, int members)
{
    for (int member = 0; member < members; member++) {
        struct box block = grid_block(grid, shares->shape, member);
        if (box_elements(&block) != shares[member].elements ||
            (shares[member].elements && !box_equal(&block, &shares[member].bounds)))
            return false;
    }
    return true;
}

/* The ranks along an axis are those whose blocks start at 0 on all other axes. */
static bool find_grid(const struct share *shares, int members, struct shape *grid)
{
    const struct shape *shape = shares->shape;
    int64_t largest = 0;
    *grid = (struct shape){.dims = shape->dims};
    for (const struct share *share = shares; share < shares + members; share++) {
        int away = 0;
        for (int axis = 0; axis < shape->dims; axis++)
            away += share->bounds.start[axis] > 0;
        for (int axis = 0; axis < shape->dims; axis++)
            grid->size[axis] += away == (share->bounds.start[axis] > 0);
        largest = size_max(largest, share->elements);
        if (!share->elements)
            return false;
    }
    if (shape_elements(grid) != members)
        return false;
    struct box first = grid_block(grid, shape, 0);
    return (double)largest <= MOST_UNEVEN * (double)box_elements(&first);
}

static bool name_root(int member, int members, struct split *split)
{
    split->root = member;
    if (member == 0 || members > MOST_MEMBERS_FOR_OWNERS)
        split->decomp = intern("root");
    return split->decomp != NULL;
}

static bool name_blocks(const struct share *shares, int members, struct split *split)
{
    static const char *const names[] = {"rows", "cols", "blocks"};
    struct shape grid, named;
    bool found = find_grid(shares, members, &grid);
    for (int member = 0; member < members; member++)
        if (shares[member].elements == split->elements && members > 1)
            return name_root(member, members, split);
    for (int kind = DECOMP_ROWS; kind <= DECOMP_BLOCKS && !split->decomp; kind++)
        if (!decomp_grid(&(struct decomp){.kind = kind}, split->shape.dims, members, &named,
                         &(struct problem){0}) &&
            (found ? shape_equal(&named, &grid) : has_blocks_of(&named, shares, members)))
            split->decomp = intern(names[kind]);
    if (found && !split->decomp)
        split->decomp = intern(shape_format(&grid).text);
    if (found && !has_blocks_of(&grid, shares, members))
        split->remark = "the program's blocks differ a little in size, or in their order";
    return split->decomp != NULL;
}

static void add_owned_run(struct flat_run run, void *argument)
{
    struct owned_runs *runs = argument;
    *APPEND(runs->items, runs->count) = (struct owned_run){run.start, run.count, runs->member};
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_start(const void *left, const void *right)
{
    const struct owned_run *a = left, *b = right;
    return a->start != b->start ? compare(a->start, b->start) : a->member - b->member;
}

static int by_owner(const void *left, const void *right)
{
    const struct owned_run *a = left, *b = right;
    return a->member != b->member ? a->member - b->member : compare(a->start, b->start);
}

static bool continues(const struct owned_run *before, const struct owned_run *run)
{
    return before->member == run->member && before->start + before->count == run->start;
}

/* Leaves each element to the first run that has it. Returns how many runs continue another. */
static int64_t drop_overlaps(struct owned_runs *runs, int64_t *elements)
{
    size_t kept = 0;
    int64_t end = 0, touching = 0;
    qsort(runs->items, runs->count, sizeof *runs->items, by_start);
    *elements = 0;
    for (size_t i = 0; i < runs->count; i++) {
        struct owned_run run = runs->items[i];
        run.count -= size_max(end - run.start, 0);
        run.start = size_max(run.start, end);
        if (run.count <= 0)
            continue;
        touching += kept && continues(&runs->items[kept - 1], &run);
        runs->items[kept++] = run;
        *elements += run.count;
        end = run.start + run.count;
    }
    runs->count = kept;
    return touching;
}

static void join(struct owned_runs *runs)
{
    size_t kept = 1;
    for (size_t i = 1; i < runs->count; i++) {
        if (continues(&runs->items[kept - 1], &runs->items[i]))
            runs->items[kept - 1].count += runs->items[i].count;
        else
            runs->items[kept++] = runs->items[i];
    }
    runs->count = kept;
}

static bool is_cyclic(const struct owned_runs *runs, const struct shape *shape, int members)
{
    int64_t width = shape->size[shape->dims - 1], length = runs->items->count;
    for (const struct owned_run *run = runs->items; run < runs->items + runs->count; run++) {
        int64_t column = run->start % width;
        if (column % length || run->count != size_min(length, width - column) ||
            run->member != column / length % members)
            return false;
    }
    return length < width;
}

const char *split_map_name(size_t number)
{
    return intern_format("map-%zu.txt", number);
}

/* Each of `entries` is a run, or else reaches from a box's first element to its last. They are in
 * the order of the members. */
static void make_map(struct splitter *splitter, const struct owned_runs *entries, int members,
                     struct split *split)
{
    struct text map = {0};
    text_printf(&map, "version 2001 npes %d ndims %d\n", members, split->shape.dims);
    for (int axis = split->shape.dims - 1; axis >= 0; axis--)
        text_printf(&map, "%" PRId64 "%s", split->shape.size[axis], axis ? " " : "\n");
    const struct owned_run *run = entries->items, *end = run;
    for (int member = 0; member < members; member++) {
        while (end < entries->items + entries->count && end->member == member)
            end++;
        text_printf(&map, "%d %td\n", member, end - run);
        for (; run < end; run++) {
            text_printf(&map, "%" PRId64, run->start + 1);
            if (run->count > 1 || split->has_calls)
                text_printf(&map, "%s%" PRId64, split->has_calls ? ":" : "..",
                            run->start + run->count);
            text_add(&map, run + 1 < end ? " " : "\n");
        }
    }
    const char *key = intern_format("%" PRIx64, hash_bytes(map.data, map.length));
    split->map = map_add(&splitter->map_places, key, splitter->maps.count) + 1;
    if (split->map > splitter->maps.count)
        strings_add(&splitter->maps, map.data);
    split->decomp = intern_format("map:%s", split_map_name(split->map));
    text_free(&map);
}

static int by_call(const void *left, const void *right)
{
    const struct noted_transfer *a = left, *b = right;
    return a->member != b->member ? a->member - b->member : compare(a->order, b->order);
}

/* Makes a map of boxes if each call moved one, and no two overlap. */
static void map_calls(struct splitter *splitter, const struct field *field, int members,
                      struct split *split)
{
    struct noted_transfer *calls = xcalloc(field->count, sizeof *calls);
    memcpy(calls, field->transfers, field->count * sizeof *calls);
    qsort(calls, field->count, sizeof *calls, by_call);
    struct box whole = box_whole(&split->shape);
    struct owned_runs boxes = {0};
    int64_t elements = 0;
    for (size_t i = 0; i < field->count; i++) {
        struct share call = {.shape = &split->shape};
        if (field_visit(splitter->trace, field, &calls[i], add_to_share, &call) ||
            call.elements != box_elements(&call.bounds))
            break;
        struct box last = call.bounds;
        for (int axis = 0; axis < last.shape.dims; axis++)
            last.start[axis] += last.shape.size[axis] - 1;
        int64_t first = box_offset(&whole, call.bounds.start);
        *APPEND(boxes.items, boxes.count) =
            (struct owned_run){first, box_offset(&whole, last.start) - first + 1, calls[i].member};
        elements += call.elements;
    }
    split->has_calls = boxes.count == field->count && elements == split->elements;
    if (split->has_calls)
        make_map(splitter, &boxes, members, split);
    free(boxes.items);
    free(calls);
}

/* Steps stand for the calls that merely follow each other. */
static bool joins_too_many(const struct field *field, int64_t runs, int64_t joined)
{
    return (double)runs > MOST_JOINED * (double)(joined + (int64_t)field->count);
}

static int split_runs(struct splitter *splitter, const struct field *field, int members,
                      unsigned options, struct split *split)
{
    struct owned_runs runs = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < field->count; i++) {
        runs.member = field->transfers[i].member;
        result = field_visit(splitter->trace, field, &field->transfers[i], add_owned_run, &runs);
    }
    if (result || !runs.count) {
        free(runs.items);
        return -1;
    }
    int64_t touching = drop_overlaps(&runs, &split->elements), count = (int64_t)runs.count;
    bool joins_calls = options & SPLIT_KEEP_CALLS && joins_too_many(field, count, count - touching);
    bool mappable = shape_elements(&split->shape) <= MAP_MOST_ELEMENTS;
    join(&runs);
    bool whole = split->elements == shape_elements(&split->shape);
    if (whole && runs.count == 1)
        name_root(runs.items->member, members, split);
    else if (whole && is_cyclic(&runs, &split->shape, members))
        split->decomp = intern_format("cyclic:%" PRId64, runs.items->count);
    if (mappable && !field->raw && (joins_calls || !split->decomp))
        map_calls(splitter, field, members, split);
    if (mappable && !split->decomp) {
        qsort(runs.items, runs.count, sizeof *runs.items, by_owner);
        make_map(splitter, &runs, members, split);
    }
    split->joins_calls = joins_calls && !split->has_calls;
    free(runs.items);
    return split->decomp ? 0 : -1;
}

static int split_anew(struct splitter *splitter, const struct field *field, int members,
                      unsigned options, struct split *split)
{
    struct share *shares = xcalloc((size_t)members, sizeof *shares);
    int64_t runs = 0, box_runs = 0;
    bool walked = true, boxes = true;
    for (int member = 0; member < members; member++)
        shares[member] = (struct share){&split->shape, .bounds.shape.dims = split->shape.dims};
    for (size_t i = 0; i < field->count; i++) {
        const struct noted_transfer *is = &field->transfers[i];
        walked =
            walked && !field_visit(splitter->trace, field, is, add_to_share, &shares[is->member]);
    }
    for (const struct share *share = shares; share < shares + members; share++) {
        boxes &= share->elements == box_elements(&share->bounds);
        split->elements = size_add(split->elements, share->elements);
        runs += share->runs;
        box_runs = size_add(box_runs, runs_of_box(&share->bounds, &split->shape));
    }
    boxes &=
        walked && split->elements == field->elements &&
        !(options & SPLIT_KEEP_CALLS && runs <= MOST_RUNS && joins_too_many(field, runs, box_runs));
    bool named = boxes && name_blocks(shares, members, split);
    free(shares);
    if (named)
        return 0;
    if (!walked || runs > MOST_RUNS || options & SPLIT_REGULAR_ONLY)
        return -1;
    return split_runs(splitter, field, members, options, split);
}

int split_find(struct splitter *splitter, const struct field *field, const struct shape *shape,
               int members, unsigned options, struct split *split)
{
    uint64_t sizes = hash_bytes(field->size, (size_t)field->dims * sizeof *field->size);
    char *key = xformat("%" PRIx64 " %" PRIx64 " %s %d %d %u %" PRId64,
                        field_signature(splitter->trace, field), sizes, shape_format(shape).text,
                        field->shift_axis, members, options, field->scale);
    size_t place = map_add(&splitter->known_places, key, splitter->known_count);
    free(key);
    if (place == splitter->known_count) {
        struct split found = {.shape = *shape};
        if (split_anew(splitter, field, members, options, &found))
            found.decomp = NULL;
        *APPEND(splitter->known, splitter->known_count) = found;
    }
    *split = splitter->known[place];
    return split->decomp ? 0 : -1;
}

struct split split_by_amounts(const int64_t *elements, int members)
{
    int64_t total = 0;
    int richest = 0;
    for (int member = 0; member < members; member++) {
        total = size_add(total, elements[member]);
        richest = elements[member] > elements[richest] ? member : richest;
    }
    int64_t largest = elements[richest];
    bool root = largest == total && members > 1;
    double excess = floor(100 * ((double)largest / (double)divide_up(total, members) - 1));
    return (struct split){{1, {total}},
                          intern(root ? "root" : "rows"),
                          root || !(excess >= 1) ? NULL : intern_format("%.0f%%", excess),
                          .elements = total,
                          .root = richest};
}

void splitter_free(struct splitter *splitter)
{
    strings_free(&splitter->maps);
    map_free(&splitter->map_places);
    map_free(&splitter->known_places);
    free(splitter->known);
}
