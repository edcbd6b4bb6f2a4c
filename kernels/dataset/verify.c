/* Checks what a pass left in memory and in the files: sizes, storage and values. */
#include "kernels/api/posix.h"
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
        result = FAIL_AS(problem, STATUS_CORRUPT, "cannot open %s: %s", path, strerror(errno));
    else
        *bytes = status.st_size;
    if (fd >= 0)
        close(fd);
    return result;
}

static void check_size(const struct dataset *dataset, int64_t bytes)
{
    const struct spec *spec = dataset->spec;
    if (spec->filter.codec || dataset->part.holes || dataset->source)
        return;
    bool raw = spec->api->flags & API_RAW;
    int64_t expected = raw ? raw_file_bytes(&dataset->file)
                           : box_elements(&dataset->part.frame) * dtype_bytes(spec->dtype) *
                                 spec_arrays(spec) * spec_copies(spec);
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
    enum { BYTES, HOLES, SUMS };
    int64_t sums[SUMS] = {0};
    if (dataset->part.member == 0 && box_elements(&dataset->part.frame)) {
        if (measure(dataset->file.path, &sums[BYTES], &context->problem))
            return -1;
        check_size(dataset, sums[BYTES]);
        sums[HOLES] = dataset->part.holes;
    }
    if (context->rank == 0 && dataset->spec->api->inspect && !dataset->inspected &&
        !dataset->source && !context->wrong.status && inspect(dataset))
        return -1;
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, sums, SUMS, MPI_INT64_T, MPI_SUM, context->comm));
    /* A user's file holds more than the one variable. */
    context->file_bytes = dataset->source ? 0 : sums[BYTES];
    if (sums[HOLES])
        context_warn(context, WARN_HOLES,
                     "a node's blocks do not form a box, so file_bytes includes gaps");
    if (dataset->file.no_collective_cause)
        context_warn(context, WARN_INDEPENDENT,
                     "HDF5 did a collective call independently, because %s",
                     dataset->file.no_collective_cause);
    return 0;
}

/* Small enough to stay in the processor's cache between reading and checking. */
#define CHECK_BYTES (1 * MIB)

/* A user's file has no known values, so the block is read again, serially and in pieces. */
static int verify_against_source(struct dataset *dataset)
{
    const struct box *block = &dataset->part.block;
    struct problem *problem = &dataset->context->problem;
    enum dtype dtype = dataset->spec->dtype;
    struct shape ones = shape_of_ones(block->shape.dims);
    struct tiling pieces = tiling_in_runs(&block->shape, &ones, PIECE_BYTES / dtype_bytes(dtype));
    char *expected;
    if (buffer_allocate(shape_elements(&pieces.tile) * dtype_bytes(dtype), &expected, problem))
        return -1;
    int result = 0;
    for (int64_t i = 0; result == 0 && i < tiling_count(&pieces); i++) {
        struct box local = tiling_tile(&pieces, i), piece = box_absolute(&local, block);
        const char *found =
            dataset->buffers[0] + box_offset(block, piece.start) * dtype_bytes(dtype);
        result =
            datafile_read(dataset->file.path, dataset->source, &piece, dtype, expected, problem);
        if (result == 0)
            values_check(dtype, &piece, expected, found, &dataset->context->wrong);
        dataset->context->progress();
    }
    free(expected);
    return result;
}

int dataset_verify_buffers(struct dataset *dataset, int64_t record)
{
    if (!box_elements(&dataset->part.block))
        return 0;
    if (dataset->source)
        return verify_against_source(dataset);
    for (int64_t array = 0; array < dataset->buffer_count; array++) {
        pattern_check(&dataset->pattern, (struct instance){array, record}, &dataset->part.block,
                      dataset->buffers[array], &dataset->context->wrong);
        dataset->context->progress();
    }
    return 0;
}

/* One rank's part of the checking: a range of the pieces of a region. */
struct checking {
    struct dataset *dataset;
    struct part part;
    struct array_file file;
    struct box region;
    struct tiling pieces;
    struct box range;
    struct workspace values;
};

static int check_piece(struct checking *checking, struct instance instance, int64_t index)
{
    struct dataset *dataset = checking->dataset;
    struct box local = tiling_tile(&checking->pieces, index);
    struct box piece = box_absolute(&local, &checking->region);
    struct transfer transfer = {instance, box_relative(&piece, &checking->part.frame),
                                checking->values.data};
    buffer_poison(transfer.values, box_elements(&piece) * dtype_bytes(dataset->spec->dtype));
    dataset->context->progress();
    if (checking->file.ops->transfer(&checking->file, &transfer))
        return -1;
    pattern_check(&dataset->pattern, instance, &piece, transfer.values, &dataset->context->wrong);
    return 0;
}

static int check_range(struct checking *checking)
{
    const struct spec *spec = checking->dataset->spec;
    struct array_file *file = &checking->file;
    int64_t bytes = shape_elements(&checking->pieces.tile) * dtype_bytes(spec->dtype);
    if (workspace_reserve(&checking->values, bytes, file->problem) || file->ops->open(file))
        return -1;
    for (int64_t record = 0; record < spec_copies(spec); record++)
        for (int64_t array = 0; array < file->arrays; array++)
            for (int64_t i = 0; i < checking->range.shape.size[0]; i++)
                if (check_piece(checking, (struct instance){array, record},
                                checking->range.start[0] + i))
                    return -1;
    workspace_free(&checking->values);
    return file->ops->close(file);
}

static void plan_range(struct checking *checking)
{
    const struct part *part = &checking->part;
    const struct array_file *file = &checking->file;
    const struct spec *spec = checking->dataset->spec;
    int64_t size = dtype_bytes(spec->dtype);
    bool by_chunks = file->chunk.dims &&
                     (spec->filter.codec || shape_elements(&file->chunk) <= PIECE_BYTES / size);
    struct shape unit = by_chunks ? file->chunk : shape_of_ones(file->shape.dims);
    checking->pieces = tiling_in_runs(&checking->region.shape, &unit, CHECK_BYTES / size);
    checking->range.shape = (struct shape){1, {tiling_count(&checking->pieces)}};
    if (!part->holes)
        checking->range = box_slice(&checking->range, 0, part->member, part->members);
}

int dataset_verify_file(struct dataset *dataset)
{
    struct problem *problem = &dataset->context->problem;
    struct checking checking = {.dataset = dataset,
                                .part = part_of(dataset, remote_rank(dataset->context))};
    checking.region = checking.part.holes ? checking.part.block : checking.part.frame;
    if (!box_elements(&checking.region))
        return 0;
    if (file_describe(dataset, &checking.part, &checking.file))
        return -1;
    plan_range(&checking);
    if (checking.range.shape.size[0] && check_range(&checking)) {
        if (problem->status == STATUS_ERROR) {
            problem->status = STATUS_CORRUPT;
            problem_prefix(problem, "written without error, but cannot be read back: ");
        }
        return -1;
    }
    return file_leave(&checking.file);
}
