/* Checks the files' sizes and storage after a pass, and the values that it left in memory. */
#include "kernels/api/posix.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"
#include "kernels/dataset/dataset.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool dataset_has_runs(const struct dataset *dataset)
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
    int64_t expected = raw ? raw_file_bytes(file, file->records) : 0;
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
        warnings_add(&dataset->context->warnings, WARN_FILTER,
                     (double)report.chunks_unfiltered / (double)report.chunks_seen,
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
                     dataset_has_runs(dataset) ? "a file's ranks do not own all of its elements"
                                               : "the blocks of a file's ranks do not form a box");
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
