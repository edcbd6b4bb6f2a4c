/* Checks what a pass left in memory and in the files: sizes, storage and values. */
#include "kernels/api/posix.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"
#include "kernels/dataset/dataset.h"
#include "kernels/model/exchange.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Small enough to stay in the processor's cache between reading and checking. */
#define CHECK_BYTES (1 * MIB)

/* Opening makes a network file system fetch the present size. */
static int measure(const char *path, int64_t *bytes, struct problem *problem)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int result = 0;
    if (fd < 0 || fstat(fd, &status) != 0)
        result = FAIL(problem, "cannot open %s: %s", path, strerror(errno));
    else
        *bytes = status.st_size;
    if (fd >= 0)
        close(fd);
    return result;
}

static bool has_holes(const struct array_file *file)
{
    for (int64_t i = 0; i < file->array_count; i++)
        if (file->arrays[i].holes)
            return true;
    return false;
}

static bool has_runs(const struct dataset *dataset)
{
    for (int64_t i = 0; i < dataset->array_count; i++)
        if (array_has_runs(&dataset->arrays[i]))
            return true;
    return false;
}

static void check_size(const struct dataset *dataset, int64_t bytes)
{
    const struct array_file *file = &dataset->file;
    if (file_is_filtered(file) || has_holes(file) || dataset->source)
        return;
    bool raw = dataset->spec->api->flags & API_RAW;
    int64_t expected = raw ? raw_file_bytes(file) : 0;
    for (int64_t i = 0; !raw && i < file->array_count; i++) {
        const struct spec *spec = file->arrays[i].spec;
        expected += box_elements(&file->arrays[i].bounds) * dtype_bytes(spec->dtype) *
                    spec_variables(spec) * file_copies(file, &file->arrays[i]);
    }
    if (raw ? bytes != expected : bytes < expected)
        problem_set(&dataset->context->wrong, STATUS_CORRUPT,
                    "the file has %" PRId64 " bytes instead of %s%" PRId64, bytes,
                    raw ? "" : "at least ", expected);
}

static int inspect(struct dataset *dataset)
{
    struct storage_report report = {0};
    dataset->inspected = true;
    if (dataset->spec->api->inspect(&dataset->file, &report))
        return -1;
    if (report.chunks_unfiltered && report.chunks_unfiltered == report.chunks_seen)
        return FAIL(dataset->file.problem, "the filter was not applied: chunks are stored raw");
    if (report.chunks_unfiltered)
        context_warn(dataset->context, WARN_FILTER,
                     "%" PRId64 " of %" PRId64 " chunks looked at are stored raw",
                     report.chunks_unfiltered, report.chunks_seen);
    return 0;
}

int dataset_check_storage(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    const struct array_file *file = &dataset->file;
    enum { BYTES, HOLES, SUMS };
    int64_t sums[SUMS] = {0};
    if (file->member == 0 && file->variable_count) {
        if (measure(file->path, &sums[BYTES], &context->problem))
            return file_blame_deletion(file);
        check_size(dataset, sums[BYTES]);
        if (dataset->spec->api->flags & API_RAW && !file_is_filtered(file))
            sums[BYTES] -= raw_gap_bytes(file);
        sums[HOLES] = has_holes(file) && !dataset->source;
        if (context->rank == 0 && dataset->spec->api->inspect && !dataset->inspected &&
            !dataset->source && !context->wrong.status && inspect(dataset))
            return file_blame_deletion(file);
    }
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, sums, SUMS, MPI_INT64_T, MPI_SUM, context->comm));
    /* A user's file holds more than the one variable. */
    context->file_bytes = dataset->source ? 0 : sums[BYTES];
    if (sums[HOLES])
        context_warn(context, WARN_HOLES, "%s, so file_bytes includes gaps",
                     has_runs(dataset) ? "a file's ranks do not own all of its elements"
                                       : "a node's blocks do not form a box");
    if (file->no_collective_cause)
        context_warn(context, WARN_INDEPENDENT,
                     "HDF5 did a collective call independently, because %s",
                     file->no_collective_cause);
    return 0;
}

/* A user's file has no known values, so a tile is read again, serially. Of a region with runs, the
 * values found take their places in a copy of that. */
static int check_source_tile(const struct dataset *dataset, struct transfer transfer,
                             const struct box *tile, char *expected, char *found)
{
    struct kernel_context *context = dataset->context;
    struct overlap *overlaps = NULL;
    size_t size = (size_t)dtype_bytes(transfer.dtype), count = 0;
    if (region_has_runs(&transfer.region) &&
        (count = region_overlaps(&transfer.region, tile, &overlaps)) == 0)
        return 0;
    int result = datafile_read(dataset->file.path, dataset->source, tile, transfer.dtype, expected,
                               &context->problem);
    transfer.region.box = *tile;
    if (count)
        memcpy(found, expected, (size_t)box_elements(tile) * size);
    else
        transfer_pack(&transfer, transfer.dtype, found);
    for (size_t i = 0; i < count; i++)
        memcpy(found + (size_t)overlaps[i].in_box * size,
               transfer.values + (size_t)overlaps[i].in_region * size,
               (size_t)overlaps[i].count * size);
    free(overlaps);
    if (result == 0)
        values_check(transfer.dtype, tile, expected, found, &context->wrong);
    context->progress();
    return result;
}

static int check_against_source(const struct dataset *dataset, const struct transfer *transfer)
{
    const struct box *box = &transfer->region.box;
    if (!region_elements(&transfer->region))
        return 0;
    int64_t size = dtype_bytes(transfer->dtype);
    struct shape ones = shape_of_ones(box->shape.dims);
    struct tiling tiles = tiling_in_runs(&box->shape, &ones, SLAB_BYTES / size);
    int64_t bytes = shape_elements(&tiles.tile) * size;
    char *copies;
    if (buffer_allocate(2 * bytes, &copies, dataset->file.problem))
        return -1;
    int result = 0;
    for (int64_t i = 0; result == 0 && i < tiling_count(&tiles); i++) {
        struct box local = tiling_tile(&tiles, i), tile = box_absolute(&local, box);
        result = check_source_tile(dataset, *transfer, &tile, copies, copies + bytes);
    }
    free(copies);
    return result ? file_blame_deletion(&dataset->file) : 0;
}

int dataset_verify_buffers(struct dataset *dataset, int64_t record)
{
    const struct array_file *file = &dataset->file;
    for (int64_t i = 0; i < file->open_count; i++) {
        const struct variable *variable = &file->variables[i];
        const struct array *array = array_of(dataset, file, variable);
        int64_t last = size_min(spec_copies(array->spec), dataset->moved_records) - 1;
        int64_t held = record == LAST_RECORD ? last : record;
        bool boxes = array_has_boxes(array);
        for (int64_t call = 0; held <= last && call < (boxes ? array_calls(array) : 1); call++) {
            struct transfer transfer =
                boxes ? array_call(array, variable, held, call, dataset->buffers[i])
                      : array_whole(array, variable, held, dataset->buffers[i]);
            if (dataset->source ? check_against_source(dataset, &transfer)
                                : array_check(array, &transfer))
                return -1;
        }
    }
    return 0;
}

/* What one rank checks of an array in a file: some tiles of a box, and in them all elements or
 * those of some runs. */
struct array_check {
    struct box box;
    struct tiling tiles;
    bool alone; /* otherwise the file's ranks divide the tiles */
    struct region owned;
};

struct file_check {
    struct dataset *dataset;
    int member, members;
    struct array_file file;
    bool is_open;
    struct array_check *arrays;
    struct workspace values;
};

/* Gives each of the file's ranks all runs within its slice of the array, so that each reads only
 * that slice. */
static int regroup_runs(const struct array_file *file, const struct region *own,
                        struct region *owned)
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
    if (result == 0)
        *owned = region_of_runs(&own->box.shape, all,
                                starts[file->members - 1] + counts[file->members - 1]);
    free(runs);
    free(counts);
    return result;
}

static int plan_check(struct file_check *check, int64_t index, int rank)
{
    const struct array *array = &check->dataset->arrays[index];
    const struct file_array *stored = &check->file.arrays[index];
    struct array_check *plan = &check->arrays[index];
    /* The input of a read has values in its holes too, but nothing depends on them. */
    plan->alone = stored->holes;
    plan->box = stored->holes && !array_has_runs(array) ? partition_block(&array->partition, rank)
                                                        : stored->bounds;
    if (!box_elements(&plan->box))
        return 0;
    int64_t size = dtype_bytes(array->spec->dtype);
    bool by_chunks = stored->chunk.dims && (array->spec->filter.codec ||
                                            shape_elements(&stored->chunk) <= SLAB_BYTES / size);
    struct shape unit = by_chunks ? stored->chunk : shape_of_ones(plan->box.shape.dims);
    plan->tiles = tiling_in_runs(&plan->box.shape, &unit, CHECK_BYTES / size);
    return stored->holes && array_has_runs(array)
               ? regroup_runs(&check->dataset->file, &array->region, &plan->owned)
               : 0;
}

/* Elements that nobody owns get their right values, and so pass. */
static int mend_holes(const struct array *array, struct transfer *transfer, char *mended,
                      const struct overlap *overlaps, size_t count)
{
    const char *found = transfer->values;
    size_t size = (size_t)dtype_bytes(transfer->dtype);
    transfer->values = mended;
    if (array_fill(array, transfer))
        return -1;
    for (size_t i = 0; i < count; i++)
        memcpy(mended + (size_t)overlaps[i].in_box * size,
               found + (size_t)overlaps[i].in_box * size, (size_t)overlaps[i].count * size);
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

static int read_tile(struct file_check *check, const struct transfer *transfer)
{
    struct array_file *file = &check->file;
    struct transfer in_file = transfer_in_file(*transfer);
    buffer_poison(transfer->values,
                  region_elements(&transfer->region) * dtype_bytes(transfer->dtype));
    if (!check->is_open && file->ops->open(file))
        return blame_file(file);
    check->is_open = true;
    return file_transfer(file, &in_file) || file_complete(file) ? blame_file(file) : 0;
}

static int check_tile(struct file_check *check, const struct variable *variable, int64_t record,
                      int64_t index)
{
    const struct array *array = array_of(check->dataset, &check->file, variable);
    const struct array_check *plan = &check->arrays[array - check->dataset->arrays];
    struct box local = tiling_tile(&plan->tiles, index), tile = box_absolute(&local, &plan->box);
    int64_t bytes = box_elements(&tile) * dtype_bytes(array->spec->dtype);
    struct overlap *overlaps = NULL;
    size_t count = 0;
    if (region_has_runs(&plan->owned) &&
        (count = region_overlaps(&plan->owned, &tile, &overlaps)) == 0)
        return 0;
    int result =
        workspace_reserve(&check->values, overlaps ? 2 * bytes : bytes, check->file.problem);
    struct transfer transfer = transfer_of_box(variable, record, &tile, check->values.data);
    if (result || read_tile(check, &transfer) ||
        (overlaps && mend_holes(array, &transfer, transfer.values + bytes, overlaps, count)) ||
        array_check(array, &transfer))
        result = -1;
    free(overlaps);
    return result;
}

/* The range of tiles that may hold this rank's runs, which is a small part of a large job's. */
static struct box tiles_to_check(const struct array_check *plan)
{
    const struct region *owned = &plan->owned;
    if (!region_has_runs(owned))
        return (struct box){
            .shape = {1, {box_elements(&plan->box) ? tiling_count(&plan->tiles) : 0}}};
    if (owned->run_count == 0)
        return (struct box){.shape = {1, {0}}};
    const struct flat_run *last = &owned->runs[owned->run_count - 1];
    return tiling_range(&plan->tiles, owned->runs[0].start, last->start + last->count - 1);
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
            const struct array_check *plan = &check->arrays[variable->array - file->arrays];
            const struct spec *spec = variable->array->spec;
            if (record >= spec_copies(spec))
                continue;
            struct box range = tiles_to_check(plan);
            if (!plan->alone)
                range = box_slice(&range, 0, (check->member + bytes / SLAB_BYTES) % check->members,
                                  check->members);
            bytes += box_elements(&variable->array->bounds) * dtype_bytes(spec->dtype);
            for (int64_t tile = 0; tile < range.shape.size[0]; tile++)
                if (check_tile(check, variable, record, range.start[0] + tile))
                    return -1;
        }
    }
    return check->is_open && file->ops->close(&check->file) ? blame_file(file) : 0;
}

int dataset_verify_file(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    /* Only a file's own ranks know its runs. */
    int rank =
        context->files != FILES_SHARED && has_runs(dataset) ? context->rank : remote_rank(context);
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
    for (int64_t i = 0; i < dataset->array_count; i++)
        region_free(&check.arrays[i].owned);
    free(check.arrays);
    workspace_free(&check.values);
    return result ? -1 : file_free(&check.file);
}
