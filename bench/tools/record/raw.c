#include "bench/tools/record/raw.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

static int by_member_and_order(const void *left, const void *right)
{
    const struct noted_transfer *a = left, *b = right;
    return a->member != b->member ? a->member - b->member
                                  : (a->order > b->order) - (a->order < b->order);
}

static int by_start(const void *left, const void *right)
{
    const struct raw_variable *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->first > b->first) - (a->first < b->first);
}

/* Whether a call is a further step through a rank's block: it goes on within one copy of the view's
 * type, or in a plain view it adjoins calls of its own size. */
static bool is_next_step(const struct raw_variable *block, const struct noted_transfer *first,
                         const struct noted_transfer *next, int64_t start)
{
    const struct noted_transfer *last = next - 1;
    const struct typemap *view = next->region->view;
    if (last->member != next->member || last->memory_element != next->memory_element)
        return false;
    if (view->dense && view->extent == view->size)
        return start == block->end && last->bytes == first->bytes &&
               (next->bytes == last->bytes || (next->bytes < last->bytes && block->count > 1));
    return last->region == next->region && last->shift == next->shift &&
           last->position + last->bytes == next->position && next->position % view->size != 0;
}

static size_t find_blocks(struct trace *trace, const struct transfer_list *transfers,
                          struct raw_variable **blocks)
{
    size_t count = 0;
    for (size_t i = 0; i < transfers->count; i++) {
        const struct noted_transfer *is = &transfers->items[i];
        int64_t start = view_locate(trace, is, is->position);
        int64_t end = view_locate(trace, is, is->position + is->bytes - 1) + 1;
        struct raw_variable *block = count ? &(*blocks)[count - 1] : NULL;
        if (!block || !is_next_step(block, &transfers->items[block->first], is, start))
            *(block = APPEND(*blocks, count)) = (struct raw_variable){i, 0, start, end};
        block->count++;
        block->end = size_max(block->end, end);
    }
    return count;
}

/* Blocks that interleave belong together. A variable takes such groups until a rank comes again. */
size_t raw_variables(struct trace *trace, struct transfer_list *transfers, int members,
                     struct raw_variable **variables)
{
    struct raw_variable *blocks = NULL, *variable = NULL;
    struct noted_transfer *all = transfers->items;
    struct noted_transfer *sorted = xcalloc(transfers->count, sizeof *sorted);
    size_t *latest = xcalloc((size_t)members, sizeof *latest), count = 0, placed = 0;
    qsort(all, transfers->count, sizeof *all, by_member_and_order);
    size_t block_count = find_blocks(trace, transfers, &blocks);
    if (block_count)
        qsort(blocks, block_count, sizeof *blocks, by_start);
    *variables = NULL;
    for (size_t first = 0, past; first < block_count; first = past) {
        int64_t end = blocks[first].end;
        bool again = variable && sorted[variable->first].memory_element !=
                                     all[blocks[first].first].memory_element;
        for (past = first; past == first || (past < block_count && blocks[past].start < end);
             past++) {
            end = size_max(end, blocks[past].end);
            again |= latest[all[blocks[past].first].member] == count;
        }
        if (again || !variable)
            *(variable = APPEND(*variables, count)) =
                (struct raw_variable){placed, 0, blocks[first].start, end};
        variable->end = end;
        for (const struct raw_variable *block = blocks + first; block < blocks + past; block++) {
            memcpy(sorted + placed, all + block->first, block->count * sizeof *all);
            latest[all[block->first].member] = count;
            variable->count += block->count;
            placed += block->count;
        }
    }
    memcpy(all, sorted, placed * sizeof *all);
    free(sorted);
    free(latest);
    free(blocks);
    return count;
}

static int by_collective_call(const void *left, const void *right)
{
    const struct noted_transfer *a = left, *b = right;
    return (a->collective_call > b->collective_call) - (a->collective_call < b->collective_call);
}

void raw_take_torn_calls(struct trace *trace, struct transfer_list *transfers, int members,
                         struct transfer_list *torn)
{
    struct raw_variable *variables = NULL;
    size_t count = raw_variables(trace, transfers, members, &variables), kept = 0;
    int64_t calls = 0;
    for (size_t i = 0; i < transfers->count; i++)
        calls = size_max(calls, transfers->items[i].collective_call);
    /* For each call, the number from 1 of the one variable that it lies in, or SIZE_MAX. */
    size_t *homes = xcalloc((size_t)calls + 1, sizeof *homes);
    for (size_t number = 1; number <= count; number++) {
        const struct noted_transfer *own = transfers->items + variables[number - 1].first;
        for (size_t i = 0; i < variables[number - 1].count; i++) {
            size_t *home = &homes[own[i].collective_call];
            *home = *home && *home != number ? SIZE_MAX : number;
        }
    }
    for (size_t i = 0; i < transfers->count; i++) {
        struct noted_transfer is = transfers->items[i];
        if (is.collective_call && homes[is.collective_call] == SIZE_MAX)
            *APPEND(torn->items, torn->count) = is;
        else
            transfers->items[kept++] = is;
    }
    transfers->count = kept;
    if (torn->count)
        qsort(torn->items, torn->count, sizeof *torn->items, by_collective_call);
    free(homes);
    free(variables);
}

/* Of a subarray or darray, with its element's bytes as a last axis. Otherwise it has no axes. */
static struct shape array_of(const struct typemap *type)
{
    while (type->kind == TYPE_DUP || type->kind == TYPE_RESIZED || type->kind == TYPE_CONTIGUOUS)
        type = *type->parts;
    const int64_t *dims = type->kind == TYPE_DARRAY ? type->arguments + 2 : type->arguments;
    if ((type->kind != TYPE_SUBARRAY && type->kind != TYPE_DARRAY) || *dims >= MAX_DIMS)
        return (struct shape){0};
    struct shape array = {.dims = (int)*dims + 1};
    bool reversed = type->arguments[type->argument_count - 1] == AXES_FORTRAN;
    for (int64_t axis = 0; axis < *dims; axis++)
        array.size[axis] = dims[reversed ? *dims - axis : 1 + axis];
    array.size[*dims] = (*type->parts)->extent;
    return array;
}

static bool shape_of_view(const struct field *field, struct shape *shape)
{
    *shape = array_of(field->transfers->region->view);
    if (!shape->dims)
        return false;
    int64_t *cell = &shape->size[shape->dims - 1];
    if (*cell < 1 || *cell % field->scale)
        return false;
    *cell /= field->scale;
    shape->dims -= *cell == 1;
    return shape_elements(shape) == field->elements;
}

struct distances {
    int64_t runs, first, latest, row, plane;
};

static void measure_distance(struct flat_run run, void *argument)
{
    struct distances *distances = argument;
    if (distances->runs == 0)
        distances->first = run.start;
    else if (distances->runs == 1)
        distances->row = run.start - distances->first;
    else if (!distances->plane && run.start - distances->latest != distances->row)
        distances->plane = run.start - distances->first;
    distances->latest = run.start;
    distances->runs++;
}

static bool shape_of_distances(struct trace *trace, const struct field *field, struct shape *shape)
{
    struct distances is = {0};
    if (field_visit(trace, field, field->transfers, measure_distance, &is) || is.row < 1 ||
        is.plane < 0 || is.plane % is.row || field->elements % (is.plane ? is.plane : is.row))
        return false;
    *shape = is.plane ? (struct shape){3, {field->elements / is.plane, is.plane / is.row, is.row}}
                      : (struct shape){2, {field->elements / is.row, is.row}};
    return true;
}

int raw_split(struct splitter *splitter, const struct field *field, int members,
              struct split *split)
{
    struct shape shape;
    if (shape_of_view(field, &shape))
        return split_find(splitter, field, &shape, members, 0, split);
    if (shape_of_distances(splitter->trace, field, &shape) &&
        split_find(splitter, field, &shape, members, SPLIT_REGULAR_ONLY, split) == 0)
        return 0;
    return split_find(splitter, field, &(struct shape){1, {field->elements}}, members, 0, split);
}
