#include "kernels/base/memory.h"
#include "kernels/dataset/dataset.h"

#include <stdlib.h>

/* Cut from a rank's block, so that few chunks are shared between ranks. */
#define AUTO_CHUNK_BYTES (4 * MIB)

static int file_number_of(const struct kernel_context *context, int rank)
{
    if (context->files == FILES_PER_RANK)
        return rank;
    return context->files == FILES_PER_NODE ? context->nodes->of_rank[rank] : 0;
}

struct part part_of(const struct dataset *dataset, int rank)
{
    const struct kernel_context *context = dataset->context;
    struct part part = {.rank = rank,
                        .file_number = file_number_of(context, rank),
                        .block = grid_block(&dataset->grid, &dataset->shape, rank)};
    part.frame = part.block;
    int64_t covered = 0;
    for (int other = 0; other < context->ranks; other++) {
        if (file_number_of(context, other) != part.file_number)
            continue;
        struct box block = grid_block(&dataset->grid, &dataset->shape, other);
        part.frame = box_enclose(&part.frame, &block);
        covered += box_elements(&block);
        part.member += other < rank;
        part.members++;
    }
    part.holes = covered < box_elements(&part.frame);
    return part;
}

int remote_rank(const struct kernel_context *context)
{
    if (context->nodes->count > 1 && !context->folder_shared)
        return context->rank;
    return (context->rank + (context->nodes->count > 1 ? context->nodes->first_node_ranks : 1)) %
           context->ranks;
}

int writer_grid(const struct spec *spec, struct shape *grid, struct problem *problem)
{
    if (!spec->write_ranks)
        return decomp_grid(&spec->decomp, spec->shape.dims, spec->ranks, grid, problem);
    return decomp_grid(&spec->write_decomp, spec->shape.dims, spec->write_ranks, grid, problem);
}

static int choose_chunk(const struct dataset *dataset, struct array_file *file)
{
    const struct spec *spec = dataset->spec;
    struct shape writers, chunk = spec->chunk.shape;
    if (writer_grid(spec, &writers, file->problem))
        return -1;
    struct box block = grid_block(&writers, &dataset->shape, 0);
    if (spec->chunk.kind == CHUNK_RANK)
        chunk = block.shape;
    else if (spec->chunk.kind == CHUNK_AUTO && !spec->api->choose_chunk)
        chunk = shape_halved_to(&block.shape, AUTO_CHUNK_BYTES / dtype_bytes(spec->dtype));
    else if (spec->chunk.kind == CHUNK_AUTO && spec->api->choose_chunk(file, &chunk))
        return -1;
    file->chunk = shape_clip(&chunk, &file->shape);
    if (spec->chunk.kind == CHUNK_AUTO)
        filter_widen_chunk(&spec->filter, &file->shape, &file->chunk);
    /* A file for each rank or node may hold less than the array that was checked. */
    return filter_check(&spec->filter, spec->dtype,
                        shape_elements(&file->chunk) * dtype_bytes(spec->dtype),
                        spec->api->flags & API_HDF5, file->problem);
}

static char *path_of(const struct dataset *dataset, const struct part *part)
{
    const struct kernel_context *context = dataset->context;
    const char *extension = dataset->spec->api->extension;
    if (context->files == FILES_SHARED)
        return xformat("%s%s.%s", context->path_prefix, dataset->name, extension);
    return xformat("%s%s-%s%d.%s", context->path_prefix, dataset->name,
                   context->files == FILES_PER_NODE ? "node" : "rank", part->file_number,
                   extension);
}

int file_describe(const struct dataset *dataset, const struct part *part, struct array_file *file)
{
    const struct spec *spec = dataset->spec;
    *file = (struct array_file){.spec = spec,
                                .comm = MPI_COMM_SELF,
                                .hints = MPI_INFO_NULL,
                                .shape = part->frame.shape,
                                .arrays = spec_arrays(spec),
                                .serial = true,
                                .block = box_relative(&part->block, &part->frame),
                                .problem = &dataset->context->problem};
    file->ops = spec->api->ops(file);
    if (dataset->source) {
        char *variable;
        if (datafile_split(spec->source, &file->path, &variable, file->problem))
            return -1;
        free(variable);
        file->variable =
            spec->api->formats & FORMAT_HDF5 ? dataset->source->hdf5_name : dataset->source->name;
        file->chunk = dataset->source->chunk;
        return 0;
    }
    file->path = path_of(dataset, part);
    if (spec->layout != LAYOUT_CHUNKED || !box_elements(&part->frame))
        return 0;
    return choose_chunk(dataset, file);
}

int file_join(const struct dataset *dataset, const struct part *part, struct array_file *file)
{
    const struct kernel_context *context = dataset->context;
    if (file_describe(dataset, part, file))
        return -1;
    file->hints = context->hints;
    file->serial = context->ranks == 1 && (dataset->use & DATASET_SERIAL_ALONE) &&
                   (dataset->spec->api->flags & API_HDF5);
    file->ops = dataset->spec->api->ops(file);
    return MPI_CHECK(file->problem,
                     MPI_Comm_split(context->comm, part->file_number, part->rank, &file->comm));
}

int file_leave(struct array_file *file)
{
    free(file->path);
    workspace_free(&file->workspace);
    return file->comm == MPI_COMM_SELF ? 0 : MPI_CHECK(file->problem, MPI_Comm_free(&file->comm));
}
