#include "kernels/dataset/dataset.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int dataset_share_maps(const struct spec *spec, MPI_Comm comm, struct problem *problem)
{
    struct map shared = {0};
    int result = 0;
    for (int64_t i = 0; result == 0 && i < spec_array_count(spec); i++) {
        const char *reference = spec_array(spec, i)->decomp.map;
        const struct decomp_map *map;
        if (reference && map_add(&shared, reference, (size_t)i) == (size_t)i)
            result = decomp_map_broadcast(reference, comm, &map, problem);
    }
    map_free(&shared);
    return result;
}

/* With a file for each rank or node, those that own nothing have none. */
static bool has_file(const struct dataset *dataset)
{
    return dataset->file.variable_count > 0;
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
        warnings_add(
            &context->warnings, WARN_HOLES, 100 * (1 - dataset->source->stored_share),
            "about %.0f%% of the source has no storage, and the library or the file system "
            "makes up fill values for it without I/O",
            100 * (1 - dataset->source->stored_share));
    return MPI_CHECK(&context->problem, MPI_Bcast(dataset->source, sizeof *dataset->source,
                                                  MPI_BYTE, 0, context->comm));
}

static int load_arrays(struct dataset *dataset, bool writing)
{
    struct kernel_context *context = dataset->context;
    const struct api *api = dataset->spec->api;
    dataset->array_count = spec_array_count(dataset->spec);
    dataset->arrays = xcalloc((size_t)dataset->array_count, sizeof *dataset->arrays);
    for (int64_t i = 0; i < dataset->array_count; i++) {
        const struct spec *spec = spec_array(dataset->spec, i);
        struct array *array = &dataset->arrays[i];
        if (array_plan(array, spec, writing, &context->problem) ||
            (context->files != FILES_SHARED &&
             array_check_unshared(array, STATUS_SKIPPED, "a folder that all nodes share",
                                  &context->problem)) ||
            (api->prepare && api->prepare(spec, &context->problem)) || array_load(array, context))
            return -1;
        if (array->map && array->map->ranks < spec->ranks)
            context_warn(context, WARN_IDLE,
                         "%" PRId64 " ranks own nothing, because the map is for %" PRId64,
                         spec->ranks - array->map->ranks, array->map->ranks);
        dataset->records = size_max(dataset->records, spec_copies(spec));
    }
    return 0;
}

/* The grid is that of the first array which is split over all of the file's ranks. */
static int make_cartesian(struct dataset *dataset)
{
    struct array_file *file = &dataset->file;
    struct shape grid = {1, {file->members}};
    for (int64_t i = dataset->array_count - 1; i >= 0; i--)
        if (shape_elements(&dataset->arrays[i].partition.grid) == file->members)
            grid = dataset->arrays[i].partition.grid;
    int sizes[MAX_DIMS], periodic[MAX_DIMS] = {0};
    for (int axis = 0; axis < grid.dims; axis++)
        sizes[axis] = (int)grid.size[axis];
    MPI_Comm plain = file->comm;
    MPI_TRY(file->problem, MPI_Cart_create(plain, grid.dims, sizes, periodic, false, &file->comm));
    return MPI_CHECK(file->problem, MPI_Comm_free(&plain));
}

static const char *filter_of(const struct dataset *dataset, const struct spec *spec)
{
    struct text spelling = {0};
    if (dataset->source)
        return equal(dataset->source->filter, "none") ? NULL : intern(dataset->source->filter);
    if (!spec->filter.codec)
        return NULL;
    filter_spell(&spec->filter, &spelling);
    return intern_text(&spelling);
}

/* Blocks leave ranks empty where an axis is shorter than the grid. */
static void warn_of_empty_blocks(struct kernel_context *context, const struct array *array)
{
    const struct partition *partition = &array->partition;
    struct shape filled = shape_clip(&partition->grid, &partition->shape);
    int64_t idle = shape_elements(&partition->grid) - shape_elements(&filled);
    if (idle && !array_has_runs(array) && !array->spec->piece.dims)
        context_warn(context, WARN_IDLE,
                     "%" PRId64 " of the ranks own nothing, because a grid of %s does not fit %s",
                     idle, shape_format(&partition->grid).text,
                     shape_format(&partition->shape).text);
}

/* Of a workload's chunks and filters, the results name those of the array with the most data. */
static void report_storage(const struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    if (context->path)
        return;
    context->path = intern(dataset->file.path);
    const struct array *largest = dataset->arrays;
    for (int64_t i = 0, most = -1, most_filtered = -1; i < dataset->array_count; i++) {
        const struct array *array = &dataset->arrays[i];
        const struct spec *spec = array->spec;
        const struct shape *chunk = &dataset->file.arrays[i].chunk;
        int64_t bytes = array_pass_bytes(array) * spec_variables(spec) * spec_copies(spec);
        if (bytes > most) {
            most = bytes;
            largest = array;
            context->chunk = *chunk;
        }
        if (bytes > most_filtered && filter_of(dataset, spec)) {
            most_filtered = bytes;
            context->filter = filter_of(dataset, spec);
        }
        if (chunk->dims && spec->chunk.kind == CHUNK_SHAPE &&
            !shape_equal(chunk, &spec->chunk.shape))
            context_warn(context, WARN_CHUNK, "cut to %s, to fit the array in the file",
                         shape_format(chunk).text);
        if (spec->filter.codec && spec->pattern.sample && sample_repeats_in(&array->pattern, chunk))
            context_warn(
                context, WARN_REPEATED,
                "a chunk of %s holds the sample of %s more than once, which inflates the ratio",
                shape_format(chunk).text, shape_format(&array->pattern.sample_shape).text);
    }
    warn_of_empty_blocks(context, largest);
}

static int create_buffers(struct dataset *dataset)
{
    const struct array_file *file = &dataset->file;
    dataset->buffers = xcalloc((size_t)file->open_count, sizeof *dataset->buffers);
    for (int64_t i = 0; i < file->open_count; i++) {
        const struct array *array = array_of(dataset, file, &file->variables[i]);
        if (buffer_allocate(array->buffer_bytes, &dataset->buffers[i], file->problem) ||
            (file->writing && array_fill_buffer(array, &file->variables[i], dataset->buffers[i])))
            return -1;
    }
    return 0;
}

int dataset_create(struct dataset *dataset, struct kernel_context *context, const struct spec *spec,
                   const char *name, unsigned use, int64_t variables)
{
    *dataset = (struct dataset){.context = context, .spec = spec, .name = name};
    struct array_file *file = &dataset->file;
    if (load_arrays(dataset, use & DATASET_WRITE) || (spec->source && describe_source(dataset)) ||
        file_join(dataset, context->rank, use & DATASET_SERIAL_ALONE, file) ||
        (spec->communicator == COMMUNICATOR_CARTESIAN && make_cartesian(dataset)))
        return -1;
    file->writing = use & DATASET_WRITE;
    file->nonblocking = spec->nonblocking;
    file->direct = spec->direct;
    dataset->moved_records = dataset->records;
    file->batched = dataset->array_count > 1 || array_has_runs(dataset->arrays);
    for (int64_t i = 0; i < dataset->array_count; i++)
        file->batched &= !dataset->arrays[i].most_boxes;
    while (file->open_count > 0 && file->variables[file->open_count - 1].number >= variables)
        file->open_count--;
    report_storage(dataset);
    return create_buffers(dataset) ? -1 : aggregation_create(dataset);
}

int dataset_free(struct dataset *dataset)
{
    aggregation_free(dataset);
    for (int64_t i = 0; i < dataset->file.open_count; i++)
        free(dataset->buffers[i]);
    for (int64_t i = 0; i < dataset->array_count; i++)
        array_free(&dataset->arrays[i]);
    free(dataset->buffers);
    free(dataset->arrays);
    free(dataset->source);
    return file_free(&dataset->file);
}

int dataset_open(struct dataset *dataset)
{
    struct array_file *file = &dataset->file;
    if (!has_file(dataset) || file->ops->open(file) == 0)
        return 0;
    /* That a library could not create the file is its own failure, while the folder is there. */
    char *path = xstrdup(file->path);
    bool not_created = file->writing && access(dirname(path), F_OK) == 0;
    free(path);
    return not_created ? -1 : file_blame_deletion(file);
}

int dataset_move_record(struct dataset *dataset, int64_t record)
{
    struct array_file *file = &dataset->file;
    if (!has_file(dataset))
        return 0;
    if (file_add_record(file, record))
        return file_blame_deletion(file);
    for (int64_t i = 0; i < file->open_count; i++) {
        const struct variable *variable = &file->variables[i];
        const struct array *array = array_of(dataset, file, variable);
        if (record >= spec_copies(array->spec) || aggregation_moves(dataset, variable))
            continue;
        for (int64_t call = 0, calls = array_calls(array); call < calls; call++) {
            struct transfer transfer =
                transfer_in_file(array_call(array, variable, record, call, dataset->buffers[i]));
            if (file_transfer(file, &transfer))
                return file_blame_deletion(file);
            dataset_advance(dataset, record, i, (double)(call + 1) / (double)calls);
        }
    }
    return aggregation_move_record(dataset, record) || file_complete(file) ||
                   file_add_history(file, record)
               ? file_blame_deletion(file)
               : 0;
}

int dataset_close(struct dataset *dataset)
{
    struct array_file *file = &dataset->file;
    return has_file(dataset) && file->ops->close(file) ? file_blame_deletion(file) : 0;
}

static int sync_stage(struct dataset *dataset)
{
    if (has_file(dataset) && dataset->file.ops->sync(&dataset->file))
        return file_blame_deletion(&dataset->file);
    dataset->context->stage_done(dataset->context, STAGE_SYNC);
    return 0;
}

int dataset_between_records(struct dataset *dataset, int64_t record)
{
    struct kernel_context *context = dataset->context;
    const struct spec *spec = dataset->spec;
    if (spec->sync == SYNC_RECORD || spec->reopen)
        context->stage_done(context, STAGE_TRANSFER);
    if ((spec->sync == SYNC_RECORD && sync_stage(dataset)) ||
        (spec->reopen && dataset_close(dataset)))
        return -1;
    if (spec->reopen) {
        /* No rank may open the file before all have closed it. */
        MPI_TRY(&context->problem, MPI_Barrier(dataset->file.comm));
        context->stage_done(context, STAGE_CLOSE);
    }
    if (spec->compute_s > 0)
        context->pause(context, spec->compute_s);
    if (!spec->reopen)
        return 0;
    dataset->file.found_records = record;
    if (dataset_open(dataset))
        return -1;
    context->stage_done(context, STAGE_OPEN);
    return 0;
}

static int move_records(struct dataset *dataset)
{
    if (dataset->spec->stonewall_s > 0)
        return dataset_move_until_stonewall(dataset);
    for (int64_t record = 0; record < dataset->records; record++) {
        if ((record > 0 && dataset_between_records(dataset, record)) ||
            dataset_move_record(dataset, record))
            return -1;
    }
    return 0;
}

int dataset_pass(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    dataset->file.found_records = 0;
    /* A stonewalled pass has left its own count there. */
    if (dataset->file.writing)
        dataset->file.records = dataset->records;
    if (dataset_open(dataset))
        return -1;
    context->stage_done(context, STAGE_OPEN);
    if (!context->rehearsal && move_records(dataset))
        return -1;
    context->stage_done(context, STAGE_TRANSFER);
    if ((dataset->spec->sync && sync_stage(dataset)) || dataset_close(dataset))
        return -1;
    context->stage_done(context, STAGE_CLOSE);
    return 0;
}

void dataset_poison(struct dataset *dataset)
{
    const struct array_file *file = &dataset->file;
    for (int64_t i = 0; i < file->open_count; i++)
        buffer_poison(dataset->buffers[i],
                      array_of(dataset, file, &file->variables[i])->buffer_bytes);
    if (file->staging.data)
        buffer_poison(file->staging.data, file->staging.bytes);
    aggregation_poison(dataset);
}

int dataset_remove_file(struct dataset *dataset)
{
    const char *path = dataset->file.path;
    if (dataset->file.member == 0 && unlink(path) != 0 && errno != ENOENT)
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
    return dataset_check_direct(context->state) ? -1 : dataset_check_storage(context->state);
}
