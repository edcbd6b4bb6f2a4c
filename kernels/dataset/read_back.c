/* Reads the files back serially and checks every element, also those that no rank owns. */
#include "kernels/base/memory.h"
#include "kernels/dataset/dataset.h"
#include "kernels/model/exchange.h"
#include "kernels/model/tiling.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Small enough to stay in the processor's cache between reading and checking. */
#define CHECK_BYTES (1 * MIB)

/* What one rank checks of an array in a file. The file's ranks divide the tiles, unless runs leave
 * holes: then each takes the slice of the array for which it knows who owns what. */
struct check_plan {
    struct tiling tiles;
    struct region slice, owned;
    struct box *gaps; /* blocks of other files' ranks */
    size_t gap_count;
};

/* What a rank knows about an element of a tile. */
enum owner { OWNER_UNKNOWN, OWNER_NOBODY, OWNER_A_RANK };

struct file_check {
    struct dataset *dataset;
    int member, members;
    struct array_file file;
    bool is_open;
    int stale; /* holes that may hold anything are not all zeros */
    struct check_plan *arrays;
    struct workspace values;
};

/* Gives each of the file's ranks all runs within its slice of the array, so that each reads only
 * that slice. */
static int regroup_runs(const struct array_file *file, const struct region *own,
                        struct check_plan *plan)
{
    int *counts = xcalloc(2 * (size_t)file->members, sizeof *counts),
        *starts = counts + file->members;
    int64_t slice = divide_up(box_elements(&own->box), file->members), total = 0;
    struct flat_run *runs = NULL, *all;
    for (int64_t i = 0; i < own->run_count; i++) {
        for (struct flat_run run = own->runs[i]; run.count > 0 && total < INT_MAX;) {
            int64_t member = run.start / slice;
            int64_t count = size_min(run.count, (member + 1) * slice - run.start);
            if (counts[member]++ == 0)
                starts[member] = (int)total;
            *APPEND(runs, total) = (struct flat_run){run.start, count};
            run = (struct flat_run){run.start + count, run.count - count};
        }
    }
    int result = total == INT_MAX
                     ? FAIL(file->problem, "a rank has over 2^31 runs")
                     : runs_exchange(runs, counts, starts, file->comm, &all, file->problem);
    if (result == 0) {
        plan->owned = region_of_runs(&own->box.shape, all,
                                     starts[file->members - 1] + counts[file->members - 1]);
        struct flat_run *whole = xcalloc(1, sizeof *whole);
        whole->start = size_min(slice * file->member, box_elements(&own->box));
        whole->count = size_min(slice, box_elements(&own->box) - whole->start);
        plan->slice = region_of_runs(&own->box.shape, whole, 1);
    }
    free(runs);
    free(counts);
    return result;
}

static void find_gaps(const struct array *array, const struct box *bounds, int rank,
                      struct check_plan *plan)
{
    const struct kernel_context *context = array->context;
    for (int other = 0; other < context->ranks; other++) {
        struct box block = partition_block(&array->partition, other);
        struct box gap = box_intersect(&block, bounds);
        if (file_number_of(context, other) != file_number_of(context, rank) && box_elements(&gap))
            *APPEND(plan->gaps, plan->gap_count) = gap;
    }
}

static int plan_check(struct file_check *check, int64_t index, int rank)
{
    const struct array *array = &check->dataset->arrays[index];
    const struct stored_array *stored = &check->file.arrays[index];
    struct check_plan *plan = &check->arrays[index];
    if (!box_elements(&stored->bounds))
        return 0;
    int64_t size = dtype_bytes(array->spec->dtype);
    bool by_chunks = stored->chunk.dims && (array->spec->filter.codec ||
                                            shape_elements(&stored->chunk) <= SLAB_BYTES / size);
    struct shape unit = by_chunks ? stored->chunk : shape_of_ones(stored->bounds.shape.dims);
    plan->tiles = tiling_in_runs(&stored->bounds.shape, &unit, CHECK_BYTES / size);
    if (stored->holes && array_has_runs(array))
        return regroup_runs(&check->dataset->file, &array->region, plan);
    if (stored->holes)
        find_gaps(array, &stored->bounds, rank, plan);
    return 0;
}

/* Returns whether the region has any of the tile. */
static bool mark_runs(const struct region *region, const struct box *tile, enum owner owner,
                      char *owners)
{
    struct overlap *overlaps;
    size_t count = region_overlaps(region, tile, &overlaps);
    for (size_t i = 0; i < count; i++)
        memset(owners + overlaps[i].in_box, (int)owner, (size_t)overlaps[i].count);
    free(overlaps);
    return count > 0;
}

/* Gives each element its `enum owner`, and returns whether the tile is worth reading. Files for
 * some of the ranks are mostly holes, and reading all would take time by the square of the job. */
static bool mark_owners(const struct file_check *check, const struct check_plan *plan,
                        const struct box *tile, char *owners)
{
    bool runs = region_has_runs(&plan->owned);
    memset(owners, runs ? OWNER_UNKNOWN : OWNER_A_RANK, (size_t)box_elements(tile));
    if (runs) {
        bool in_slice = mark_runs(&plan->slice, tile, OWNER_NOBODY, owners);
        return mark_runs(&plan->owned, tile, OWNER_A_RANK, owners) ||
               (in_slice && check->members == check->dataset->context->ranks);
    }
    int64_t owned = box_elements(tile);
    for (size_t i = 0; i < plan->gap_count; i++) {
        struct box gap = box_intersect(&plan->gaps[i], tile), at = gap;
        int last = gap.shape.dims - 1;
        for (bool more = box_elements(&gap); more; more = box_advance(&gap, last, at.start))
            memset(owners + box_offset(tile, at.start), OWNER_NOBODY, (size_t)gap.shape.size[last]);
        owned -= box_elements(&gap);
    }
    return owned > 0;
}

/* Copies the elements that have this owner. */
static void copy_of_owner(const struct transfer *found, const char *owners, enum owner owner,
                          char *copy)
{
    size_t size = (size_t)dtype_bytes(found->dtype), count = (size_t)box_elements(&found->memory);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && owners[end] == owners[first])
            end++;
        if (owners[first] == (char)owner)
            memcpy(copy + first * size, found->values + first * size, (end - first) * size);
    }
}

/* A library that was told not to fill promises nothing about them. */
static bool holes_may_hold_anything(const struct spec *spec)
{
    return spec->api->flags & API_FILL && !spec->fill;
}

/* Owned elements and holes are each checked in a copy in which all others are right. */
static int check_with_holes(struct file_check *check, const struct transfer *found,
                            const char *owners, char *copies)
{
    const struct array *array = array_of(check->dataset, &check->file, found->variable);
    struct problem *wrong = &array->context->wrong;
    int64_t count = box_elements(&found->memory);
    struct transfer copy = *found;
    copy.values = copies;
    if (array_fill(array, &copy))
        return -1;
    copy_of_owner(found, owners, OWNER_A_RANK, copies);
    if (array_check(array, &copy))
        return -1;
    /* The input of a read has values in its holes. */
    if (wrong->status || !check->dataset->file.writing)
        return 0;
    char *expected = copies + count * dtype_bytes(found->dtype);
    set_unwritten(array->spec, copies, 2 * count);
    copy_of_owner(found, owners, OWNER_NOBODY, copies);
    if (holes_may_hold_anything(array->spec))
        check->stale |= memcmp(expected, copies, (size_t)(expected - copies)) != 0;
    else if (values_check(found->dtype, &found->memory, expected, copies, wrong))
        problem_prefix(wrong, "%s, where no rank wrote: ", variable_name(found->variable).name);
    return 0;
}

/* Only for the library's calls: our own want of memory says nothing about the file. */
static int blame_file(const struct array_file *file)
{
    if (file->problem->status == STATUS_ERROR) {
        file->problem->status = STATUS_CORRUPT;
        problem_prefix(file->problem, "written without error, but cannot be read back: ");
    }
    return file_blame_deletion(file);
}

static int open_once(struct file_check *check)
{
    bool was_open = check->is_open;
    check->is_open = true;
    return was_open ? 0 : check->file.ops->open(&check->file);
}

static int read_tile(struct file_check *check, const struct transfer *transfer)
{
    struct array_file *file = &check->file;
    struct transfer in_file = transfer_in_file(*transfer);
    const struct stored_array *stored = transfer->variable->array;
    int64_t bytes = region_elements(&transfer->region) * dtype_bytes(transfer->dtype);
    /* A read leaves the buffer alone past a file's end, and in a chunk that has no storage. */
    if (stored->holes && !stored->spec->fill)
        memset(transfer->values, 0, (size_t)bytes);
    else
        buffer_poison(transfer->values, bytes);
    return open_once(check) || file_transfer(file, &in_file) || file_complete(file)
               ? blame_file(file)
               : 0;
}

static int check_tile(struct file_check *check, const struct variable *variable, int64_t record,
                      int64_t index)
{
    const struct array *array = array_of(check->dataset, &check->file, variable);
    const struct check_plan *plan = &check->arrays[array - check->dataset->arrays];
    const struct stored_array *stored = variable->array;
    struct box local = tiling_tile(&plan->tiles, index),
               tile = box_absolute(&local, &stored->bounds);
    int64_t bytes = box_elements(&tile) * dtype_bytes(array->spec->dtype);
    if (workspace_reserve(&check->values, stored->holes ? 4 * bytes : bytes, check->file.problem))
        return -1;
    struct transfer transfer = transfer_of_box(variable, record, &tile, check->values.data);
    if (!stored->holes)
        return read_tile(check, &transfer) ? -1 : array_check(array, &transfer);
    char *copies = transfer.values + bytes, *owners = copies + 2 * bytes;
    if (!mark_owners(check, plan, &tile, owners))
        return 0;
    return read_tile(check, &transfer) ? -1 : check_with_holes(check, &transfer, owners, copies);
}

/* `turn` says whose share this rank takes, where the ranks divide the tiles. */
static struct box tiles_to_check(const struct file_check *check, const struct check_plan *plan,
                                 int64_t turn)
{
    struct box all = {.shape = {1, {tiling_count(&plan->tiles)}}};
    const struct flat_run *slice = plan->slice.runs;
    if (!region_has_runs(&plan->slice))
        return box_slice(&all, 0, (check->member + turn) % check->members, check->members);
    if (plan->slice.run_count == 0)
        return (struct box){.shape = {1, {0}}};
    return tiling_range(&plan->tiles, slice->start, slice->start + slice->count - 1);
}

/* Variables of few tiles go to one rank after another, but not before one has had enough to make
 * its opening of the file worth while. */
static int check_variables(struct file_check *check)
{
    const struct array_file *file = &check->file;
    int64_t bytes = 0;
    for (int64_t record = 0; record < check->dataset->moved_records; record++) {
        for (int64_t i = 0; i < file->variable_count; i++) {
            const struct variable *variable = &file->variables[i];
            const struct check_plan *plan = &check->arrays[variable->array - file->arrays];
            const struct spec *spec = variable->array->spec;
            if (record >= spec_copies(spec))
                continue;
            struct box range = tiles_to_check(check, plan, bytes / SLAB_BYTES);
            bytes += box_elements(&variable->array->bounds) * dtype_bytes(spec->dtype);
            for (int64_t tile = 0; tile < range.shape.size[0]; tile++)
                if (check_tile(check, variable, record, range.start[0] + tile))
                    return -1;
        }
    }
    bool has_more = file->spec->coordinates || file->spec->redefine;
    if (has_more && check->member == 0 && file->variable_count &&
        (open_once(check) || file_check_habits(&check->file, check->dataset->moved_records,
                                               &check->dataset->context->wrong)))
        return blame_file(file);
    return check->is_open && file->ops->close(&check->file) ? blame_file(file) : 0;
}

int dataset_verify_file(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    /* Only a file's own ranks know its runs. */
    int rank = context->files != FILES_SHARED && dataset_has_runs(dataset) ? context->rank
                                                                           : remote_rank(context);
    struct file_check check = {.dataset = dataset};
    file_membership(context, rank, &check.member, &check.members);
    if (file_describe(dataset, rank, &check.file))
        return -1;
    check.arrays = xcalloc((size_t)dataset->array_count, sizeof *check.arrays);
    int result = 0;
    for (int64_t i = 0; result == 0 && i < dataset->array_count; i++)
        result = plan_check(&check, i, rank);
    if (result == 0)
        result = check_variables(&check);
    for (int64_t i = 0; i < dataset->array_count; i++) {
        region_free(&check.arrays[i].slice);
        region_free(&check.arrays[i].owned);
        free(check.arrays[i].gaps);
    }
    free(check.arrays);
    workspace_free(&check.values);
    if (result || file_free(&check.file))
        return -1;
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, &check.stale, 1, MPI_INT, MPI_LOR, context->comm));
    if (check.stale)
        context_warn(context, WARN_STALE,
                     "elements that no rank wrote hold leftovers from memory, which fill prevents");
    return 0;
}
