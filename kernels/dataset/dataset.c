#include "kernels/dataset/dataset.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"
#include "kernels/dataset/sample.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With a file for each rank or node, those that own nothing have none. */
static bool has_file(const struct dataset *dataset)
{
    return box_elements(&dataset->part.frame) > 0;
}

static int64_t row_bytes(const struct dataset *dataset)
{
    struct shape row = dataset->part.block.shape;
    row.size[0] = row.size[0] > 0;
    return shape_elements(&row) * dtype_bytes(dataset->spec->dtype);
}

static int create_buffers(struct dataset *dataset, int64_t count)
{
    struct box held = dataset->part.block;
    if (dataset->file.writing && box_elements(&held))
        held.shape.size[0] += spec_copies(dataset->spec) - 1;
    dataset->buffer_bytes = box_elements(&held) * dtype_bytes(dataset->spec->dtype);
    dataset->buffers = xcalloc((size_t)count, sizeof *dataset->buffers);
    dataset->buffer_count = count;
    for (int64_t array = 0; array < count; array++) {
        if (buffer_allocate(dataset->buffer_bytes, &dataset->buffers[array],
                            &dataset->context->problem))
            return -1;
        if (dataset->file.writing)
            pattern_fill(&dataset->pattern, (struct instance){array, 0}, &held,
                         dataset->buffers[array]);
        dataset->context->progress();
    }
    return 0;
}

/* Only rank 0 looks into the user's file. */
static int describe_source(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    dataset->source = xcalloc(1, sizeof *dataset->source);
    if (context->rank == 0 &&
        (spec_describe(dataset->spec->source, dataset->source, &context->problem) ||
         variable_check_filter(dataset->source, &context->problem)))
        return -1;
    if (context->rank == 0 && variable_has_holes(dataset->source))
        context_warn(
            context, WARN_HOLES,
            "about %.0f%% of the source has no storage, and the library or the file system "
            "makes up fill values for it without I/O",
            100 * (1 - dataset->source->stored_share));
    return MPI_CHECK(&context->problem, MPI_Bcast(dataset->source, sizeof *dataset->source,
                                                  MPI_BYTE, 0, context->comm));
}

static void report_storage(const struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    const struct spec *spec = dataset->spec;
    const struct shape *chunk = &dataset->file.chunk;
    if (context->path)
        return;
    context->path = intern(dataset->file.path);
    context->chunk = *chunk;
    if (chunk->dims && spec->chunk.kind == CHUNK_SHAPE && !shape_equal(chunk, &spec->chunk.shape))
        context_warn(context, WARN_CHUNK, "cut to %s, to fit the array in the file",
                     shape_format(chunk).text);
    if (spec->filter.codec && spec->pattern.sample && sample_repeats_in(&dataset->pattern, chunk))
        context_warn(context, WARN_REPEATED,
                     "a chunk of %s holds the sample of %s more than once, which "
                     "inflates the ratio",
                     shape_format(chunk).text, shape_format(&dataset->pattern.sample_shape).text);
}

int dataset_create(struct dataset *dataset, struct kernel_context *context, const struct spec *spec,
                   const char *name, unsigned use, int64_t arrays_held)
{
    *dataset = (struct dataset){.context = context, .spec = spec, .name = name, .use = use};
    struct array_file *file = &dataset->file;
    if (spec_geometry(spec, &dataset->shape, &dataset->grid, &context->problem) ||
        (spec->api->prepare && spec->api->prepare(spec, &context->problem)))
        return -1;
    if (spec->source ? describe_source(dataset)
                     : pattern_create(context, spec, &dataset->shape, &dataset->pattern))
        return -1;
    dataset->part = part_of(dataset, context->rank);
    if (file_join(dataset, &dataset->part, file))
        return -1;
    file->writing = use & DATASET_WRITE;
    file->arrays = arrays_held;
    report_storage(dataset);
    return exchange_plan_create(dataset) ? -1 : create_buffers(dataset, arrays_held);
}

int dataset_free(struct dataset *dataset)
{
    for (int64_t array = 0; array < dataset->buffer_count; array++)
        free(dataset->buffers[array]);
    free(dataset->buffers);
    free(dataset->source);
    pattern_free(&dataset->pattern);
    exchange_plan_free(&dataset->plan);
    return file_leave(&dataset->file);
}

int dataset_open(struct dataset *dataset)
{
    return has_file(dataset) ? dataset->file.ops->open(&dataset->file) : 0;
}

int dataset_move_record(struct dataset *dataset, int64_t record)
{
    struct array_file *file = &dataset->file;
    if (!has_file(dataset))
        return 0;
    int64_t shift = file->writing ? record * row_bytes(dataset) : 0;
    for (int64_t array = 0; array < dataset->buffer_count; array++)
        if (dataset_move_array(dataset, (struct instance){array, record},
                               dataset->buffers[array] + shift))
            return -1;
    return file->ops->complete ? file->ops->complete(file) : 0;
}

int dataset_close(struct dataset *dataset)
{
    return has_file(dataset) ? dataset->file.ops->close(&dataset->file) : 0;
}

int dataset_pass(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    if (dataset_open(dataset))
        return -1;
    context->stage_done(context, STAGE_OPEN);
    for (int64_t record = 0; !context->rehearsal && record < spec_copies(dataset->spec); record++)
        if (dataset_move_record(dataset, record))
            return -1;
    context->stage_done(context, STAGE_TRANSFER);
    if (dataset->spec->sync) {
        if (has_file(dataset) && dataset->file.ops->sync(&dataset->file))
            return -1;
        context->stage_done(context, STAGE_SYNC);
    }
    if (dataset_close(dataset))
        return -1;
    context->stage_done(context, STAGE_CLOSE);
    return 0;
}

void dataset_poison(struct dataset *dataset)
{
    for (int64_t array = 0; array < dataset->buffer_count; array++)
        buffer_poison(dataset->buffers[array], dataset->buffer_bytes);
    if (dataset->plan.staging.data)
        buffer_poison(dataset->plan.staging.data, dataset->plan.staging.bytes);
}

int dataset_remove_file(struct dataset *dataset)
{
    const char *path = dataset->file.path;
    if (dataset->part.member == 0 && unlink(path) != 0 && errno != ENOENT)
        return FAIL(&dataset->context->problem, "cannot remove %s: %s", path, strerror(errno));
    return 0;
}

int dataset_kernel_release(struct kernel_context *context)
{
    int result = dataset_free(context->state);
    free(context->state);
    return result;
}

int dataset_kernel_pass(struct kernel_context *context)
{
    return dataset_pass(context->state);
}

int dataset_kernel_check_storage(struct kernel_context *context)
{
    return dataset_check_storage(context->state);
}
