/* Which ranks share a file, and what it holds of each array. */
#include "kernels/api/posix.h"
#include "kernels/base/memory.h"
#include "kernels/dataset/dataset.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Cut from a rank's block, so that few chunks are shared between ranks. */
#define AUTO_CHUNK_BYTES (4 * MIB)

int file_number_of(const struct kernel_context *context, int rank)
{
    if (context->files == FILES_PER_RANK)
        return rank;
    if (context->files == FILES_COUNTED)
        return (int)(rank * context->spec->files.count / context->ranks);
    return context->files == FILES_PER_NODE ? context->nodes->of_rank[rank] : 0;
}

static bool has_groups(const struct kernel_context *context)
{
    return context->files == FILES_PER_NODE || context->files == FILES_COUNTED;
}

void file_membership(const struct kernel_context *context, int rank, int *member, int *members)
{
    *member = context->files == FILES_SHARED ? rank : 0;
    *members = context->files == FILES_SHARED ? context->ranks : context->files == FILES_PER_RANK;
    for (int other = 0; has_groups(context) && other < context->ranks; other++) {
        bool shares = file_number_of(context, other) == file_number_of(context, rank);
        *member += shares && other < rank;
        *members += shares;
    }
}

int remote_rank(const struct kernel_context *context)
{
    if (context->nodes->count > 1 && !context->folder_shared)
        return context->rank;
    return (context->rank + (context->nodes->count > 1 ? context->nodes->first_node_ranks : 1)) %
           context->ranks;
}

/* A file holds the smallest box around its ranks' blocks, and around runs the whole array.
 * `ranks` is NULL for all. */
static void find_bounds(const struct array *array, const int *ranks, int count,
                        struct stored_array *stored)
{
    struct box whole = box_whole(&array->partition.shape);
    bool runs = spec_has_runs(array->spec);
    if (!ranks || count == array->spec->ranks) {
        stored->bounds = whole;
        stored->holes =
            array->map ? array->map->distinct < box_elements(&whole) : array->spec->stride.dims > 0;
        return;
    }
    int64_t owned = 0;
    stored->bounds.shape.dims = whole.shape.dims;
    for (int i = 0; i < count; i++) {
        int64_t elements = array_elements(array, ranks[i]);
        struct box block = runs ? whole : partition_block(&array->partition, ranks[i]);
        if (elements)
            stored->bounds = box_enclose(&stored->bounds, &block);
        owned += elements;
    }
    stored->holes = runs ? owned > 0 : owned < box_elements(&stored->bounds);
}

static int choose_chunk(const struct array *array, const struct array_file *file,
                        struct stored_array *stored)
{
    const struct spec *spec = array->spec;
    struct partition writers;
    struct shape chunk = spec->chunk.shape;
    if (array_writers(array, &writers, file->problem))
        return -1;
    struct box block = partition_block(&writers, 0);
    if (spec->chunk.kind == CHUNK_RANK)
        chunk = block.shape;
    else if (spec->chunk.kind == CHUNK_AUTO && !spec->api->choose_chunk)
        chunk = shape_halved_to(&block.shape, AUTO_CHUNK_BYTES / dtype_bytes(spec->dtype));
    else if (spec->chunk.kind == CHUNK_AUTO && spec->api->choose_chunk(file, stored, &chunk))
        return -1;
    stored->chunk = shape_clip(&chunk, &stored->bounds.shape);
    if (spec->chunk.kind == CHUNK_AUTO)
        filter_widen_chunk(&spec->filter, &stored->bounds.shape, &stored->chunk);
    /* A file for each rank or node may hold less than the array that was checked. */
    return filter_check(&spec->filter, spec->dtype, stored_chunk_bytes(stored),
                        spec->api->flags & API_HDF5, file->problem);
}

static void list_variables(struct array_file *file)
{
    for (int64_t group = 0, number = 0; group < size_max(file->spec->groups, 1); group++) {
        for (int64_t i = 0; i < file->array_count; i++) {
            const struct stored_array *array = &file->arrays[i];
            int64_t count = size_max(array->spec->variables, 1);
            for (int64_t v = 0; box_elements(&array->bounds) && v < count; v++)
                *APPEND(file->variables, file->variable_count) =
                    (struct variable){.array = array,
                                      .number = number + v,
                                      .group = group,
                                      .index = group * count + v};
            number += count;
        }
    }
    file->open_count = file->variable_count;
    if (file->spec->api->flags & API_RAW)
        raw_lay_out(file);
}

static int name_file(const struct dataset *dataset, int number, struct array_file *file)
{
    const struct kernel_context *context = dataset->context;
    const struct api *api = dataset->spec->api;
    if (dataset->source) {
        char *variable;
        if (datafile_split(dataset->spec->source, &file->path, &variable, file->problem))
            return -1;
        free(variable);
        file->source_name =
            api->formats & FORMAT_HDF5 ? dataset->source->hdf5_name : dataset->source->name;
    } else if (context->files == FILES_SHARED) {
        file->path = xformat("%s%s.%s", context->path_prefix, dataset->name, api->extension);
    } else {
        file->path = xformat("%s%s-%s%d.%s", context->path_prefix, dataset->name,
                             context->files == FILES_PER_NODE  ? "node"
                             : context->files == FILES_COUNTED ? "part"
                                                               : "rank",
                             number, api->extension);
    }
    return 0;
}

static const struct file_ops *choose_ops(const struct array_file *file)
{
    const struct api *api = file->spec->api;
    if (api->filtered_ops && file_is_filtered(file))
        return api->filtered_ops;
    return api->serial_ops && file->serial ? api->serial_ops : api->ops;
}

int file_describe(const struct dataset *dataset, int rank, struct array_file *file)
{
    const struct kernel_context *context = dataset->context;
    *file =
        (struct array_file){.spec = dataset->spec,
                            .comm = MPI_COMM_SELF,
                            .hints = MPI_INFO_NULL,
                            .arrays = xcalloc((size_t)dataset->array_count, sizeof *file->arrays),
                            .array_count = dataset->array_count,
                            .records = dataset->records,
                            .members = 1,
                            .serial = true,
                            .problem = &dataset->context->problem};
    int number = file_number_of(context, rank), *ranks = NULL, count = 0;
    if (context->files == FILES_PER_RANK)
        *APPEND(ranks, count) = rank;
    for (int other = 0; has_groups(context) && other < context->ranks; other++)
        if (file_number_of(context, other) == number)
            *APPEND(ranks, count) = other;
    int result = name_file(dataset, number, file);
    for (int64_t i = 0; result == 0 && i < file->array_count; i++) {
        struct stored_array *stored = &file->arrays[i];
        stored->spec = dataset->arrays[i].spec;
        find_bounds(&dataset->arrays[i], ranks, count, stored);
        if (dataset->source)
            stored->chunk = dataset->source->chunk;
        else if (stored->spec->layout == LAYOUT_CHUNKED && box_elements(&stored->bounds))
            result = choose_chunk(&dataset->arrays[i], file, stored);
    }
    free(ranks);
    if (result)
        return -1;
    list_variables(file);
    file->ops = choose_ops(file);
    return 0;
}

int file_join(const struct dataset *dataset, int rank, bool serial_alone, struct array_file *file)
{
    const struct kernel_context *context = dataset->context;
    if (file_describe(dataset, rank, file))
        return -1;
    file->hints = context->hints;
    file->serial = context->ranks == 1 && serial_alone && (dataset->spec->api->flags & API_HDF5);
    file->ops = choose_ops(file);
    file_membership(context, rank, &file->member, &file->members);
    /* A split gathers and sorts an entry for every rank, on every rank. */
    if (context->files == FILES_PER_RANK)
        return MPI_CHECK(file->problem, MPI_Comm_dup(MPI_COMM_SELF, &file->comm));
    if (context->files == FILES_SHARED && rank == context->rank)
        return MPI_CHECK(file->problem, MPI_Comm_dup(context->comm, &file->comm));
    return MPI_CHECK(file->problem, MPI_Comm_split(context->comm, file_number_of(context, rank),
                                                   rank, &file->comm));
}

int file_free(struct array_file *file)
{
    free(file->path);
    free(file->arrays);
    free(file->variables);
    workspace_free(&file->workspace);
    workspace_free(&file->staging);
    return file->comm == MPI_COMM_SELF ? 0 : MPI_CHECK(file->problem, MPI_Comm_free(&file->comm));
}

struct transfer transfer_in_file(struct transfer transfer)
{
    const struct box *bounds = &transfer.variable->array->bounds;
    transfer.region.box = box_relative(&transfer.region.box, bounds);
    transfer.memory = box_relative(&transfer.memory, bounds);
    return transfer;
}

int file_blame_deletion(const struct array_file *file)
{
    if (access(file->path, F_OK) == 0 || errno != ENOENT)
        return -1;
    *file->problem = (struct problem){0};
    return file_was_deleted(file);
}
