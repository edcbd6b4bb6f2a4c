#include "kernels/dataset/dataset.h"

#include <stdlib.h>

/* Small enough to stay in the processor's cache between reading and checking. */
#define CHECK_BYTES (1 * MIB)

/* A user's file has no known values, so the block is read again, serially and in pieces. */
static int verify_against_source(struct dataset *dataset)
{
    const struct box *block = &dataset->share.block;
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
        if (datafile_read(dataset->file.path, dataset->source, &piece, dtype, expected, problem) ||
            values_check(dtype, &piece, expected, found, problem))
            result = -1;
        dataset->context->progress();
    }
    free(expected);
    return result;
}

int dataset_verify_buffers(struct dataset *dataset, int64_t record)
{
    if (!box_elements(&dataset->share.block))
        return 0;
    if (dataset->source)
        return verify_against_source(dataset);
    for (int64_t array = 0; array < dataset->buffer_count; array++) {
        if (pattern_check(&dataset->pattern, (struct instance){array, record},
                          &dataset->share.block, dataset->buffers[array],
                          &dataset->context->problem))
            return -1;
        dataset->context->progress();
    }
    return 0;
}

/* One rank's part of the checking: a range of the pieces of a region. */
struct checking {
    struct dataset *dataset;
    struct share share;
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
    struct transfer transfer = {instance, box_relative(&piece, &checking->share.frame),
                                checking->values.data};
    buffer_poison(transfer.values, box_elements(&piece) * dtype_bytes(dataset->spec->dtype));
    dataset->context->progress();
    if (checking->file.ops->transfer(&checking->file, &transfer))
        return -1;
    return pattern_check(&dataset->pattern, instance, &piece, transfer.values,
                         checking->file.problem);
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
    const struct share *share = &checking->share;
    const struct array_file *file = &checking->file;
    const struct spec *spec = checking->dataset->spec;
    int64_t size = dtype_bytes(spec->dtype);
    bool by_chunks = file->chunk.dims &&
                     (spec->filter.codec || shape_elements(&file->chunk) <= PIECE_BYTES / size);
    struct shape unit = by_chunks ? file->chunk : shape_of_ones(file->shape.dims);
    checking->pieces = tiling_in_runs(&checking->region.shape, &unit, CHECK_BYTES / size);
    checking->range.shape = (struct shape){1, {tiling_count(&checking->pieces)}};
    if (!share->holes)
        checking->range = box_slice(&checking->range, 0, share->member, share->members);
}

int dataset_verify_file(struct dataset *dataset)
{
    struct problem *problem = &dataset->context->problem;
    struct checking checking = {.dataset = dataset,
                                .share = share_of(dataset, share_far_role(dataset->context))};
    checking.region = checking.share.holes ? checking.share.block : checking.share.frame;
    if (!box_elements(&checking.region))
        return 0;
    if (share_file(dataset, &checking.share, &checking.file))
        return -1;
    plan_range(&checking);
    if (checking.range.shape.size[0] && check_range(&checking)) {
        if (problem->status == STATUS_ERROR) {
            problem->status = STATUS_CORRUPT;
            problem_prefix(problem, "written without error, but cannot be read back: ");
        }
        return -1;
    }
    return share_file_leave(&checking.file);
}
