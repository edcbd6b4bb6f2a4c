/* Raw MPI-IO over file views. */
#include "kernels/api/mpiio_call.h"
#include "kernels/api/posix.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct pending {
    MPI_Request request;
    struct message memory;
};

struct mpiio_file {
    MPI_File handle;
    bool has_view;                     /* other than the bytes of the whole file */
    const struct stored_array *viewed; /* the array whose own region that is, or NULL */
    int64_t view_start;
    int64_t shift; /* from the true end of a reopened file to where the library says it is */
    struct pending *pending;
    size_t pending_count;
};

/* Describes the parts of `box` chunk by chunk: in a buffer that holds `memory`, or in the file if
 * that is NULL. */
static int describe_chunks(const struct stored_array *array, const struct box *box,
                           const struct box *memory, struct message *message,
                           struct problem *problem)
{
    enum dtype dtype = array->spec->dtype;
    struct tiling chunks = raw_chunks(array);
    struct box touched = tiling_touched(&chunks, box), at = touched;
    int64_t count = box_elements(&touched);
    struct message *parts = xcalloc((size_t)count, sizeof *parts);
    MPI_Aint *offsets = xcalloc((size_t)count, sizeof *offsets);
    int result = 0;
    for (int64_t i = 0; result == 0 && i < count; i++) {
        struct box chunk = tiling_at(&chunks, at.start), part = box_intersect(box, &chunk);
        offsets[i] = memory ? 0 : tiling_offset(&chunks, &chunk) * dtype_bytes(dtype);
        result = message_of_box(&part, memory ? memory : &chunk, dtype, &parts[i], problem);
        box_advance(&touched, touched.shape.dims, at.start);
    }
    if (result == 0)
        result = message_join(parts, offsets, count, dtype, message, problem);
    free(parts);
    free(offsets);
    return result;
}

static int describe_in_file(const struct stored_array *array, const struct region *region,
                            struct message *message, struct problem *problem)
{
    enum dtype dtype = array->spec->dtype;
    struct box whole = box_whole(&array->bounds.shape);
    if (region_has_runs(region))
        return message_of_runs(region->runs, region->run_count, dtype, message, problem);
    if (array->chunk.dims)
        return describe_chunks(array, &region->box, NULL, message, problem);
    return message_of_box(&region->box, &whole, dtype, message, problem);
}

static int describe_in_memory(const struct transfer *transfer, struct message *message,
                              struct problem *problem)
{
    const struct stored_array *array = transfer->variable->array;
    const struct box *box = &transfer->region.box;
    if (array->chunk.dims)
        return describe_chunks(array, box, &transfer->memory, message, problem);
    if (transfer_has_halo(transfer))
        return message_of_box(box, &transfer->memory, transfer->dtype, message, problem);
    return message_of_run(region_elements(&transfer->region), transfer->dtype, message, problem);
}

static int plain_complete(struct array_file *file)
{
    struct mpiio_file *own = file->handle;
    for (size_t i = 0; i < own->pending_count; i++) {
        struct pending *pending = &own->pending[i];
        MPI_Status status = {0};
        MPI_TRY(file->problem, MPI_Wait(&pending->request, &status));
        if (mpiio_check_count(file, &status, &pending->memory) ||
            message_free(&pending->memory, file->problem))
            return -1;
    }
    own->pending_count = 0;
    return 0;
}

/* The view repeats from `start` on, so that one serves all of the array's variables. Without an
 * array it is the file's bytes again. No request may be pending while a view changes. */
static int set_view(struct array_file *file, const struct stored_array *array,
                    const struct region *region, int64_t start)
{
    struct mpiio_file *own = file->handle;
    struct problem *problem = file->problem;
    struct message view = {.type = MPI_BYTE};
    if (plain_complete(file) || (array && describe_in_file(array, region, &view, problem)))
        return -1;
    if (view.derived && (array->chunk.dims || file->spec->alignment || region_has_runs(region)) &&
        message_set_extent(&view, raw_stride(array), problem))
        return -1;
    MPI_Datatype element = array ? dtype_mpi(array->spec->dtype) : MPI_BYTE;
    MPI_TRY(problem,
            MPI_File_set_view(own->handle, start, element, view.type, "native", file->hints));
    own->has_view = array != NULL;
    own->viewed = array && region == &array->own ? array : NULL;
    own->view_start = start;
    return message_free(&view, problem);
}

/* Steps through a chunked block are not successive stretches of its view. */
static bool has_one_view(const struct stored_array *array)
{
    return array->regions == REGIONS_STEPS && (!array->chunk.dims || array->spec->steps <= 1);
}

/* A program that appends asks the library for the file's end. Holes leave that open. */
static int seek_end(struct array_file *file)
{
    struct mpiio_file *own = file->handle;
    MPI_Offset end;
    for (int64_t i = 0; i < file->array_count; i++)
        if (file->arrays[i].holes)
            return 0;
    MPI_TRY(file->problem, MPI_File_seek(own->handle, 0, MPI_SEEK_END));
    MPI_TRY(file->problem, MPI_File_get_position(own->handle, &end));
    MPI_TRY(file->problem, MPI_Barrier(file->comm));
    own->shift = end - raw_file_bytes(file, file->found_records);
    return 0;
}

static int plain_open(struct array_file *file)
{
    struct mpiio_file *own = file->handle = xcalloc(1, sizeof *own);
    const struct variable *first = file->variables;
    if (mpiio_open(file, &own->handle))
        return -1;
    if (file->found_records)
        return file->spec->reopen == REOPEN_AT_END ? seek_end(file) : 0;
    return has_one_view(first->array)
               ? set_view(file, first->array, &first->array->own, first->offset)
               : 0;
}

/* The elements that come before a slab in its variable. */
static int64_t slab_offset(const struct stored_array *array, const struct box *slab)
{
    struct tiling chunks = raw_chunks(array);
    struct box first = tiling_at(&chunks, tiling_touched(&chunks, slab).start);
    return array->chunk.dims ? tiling_offset(&chunks, &first) : box_offset(&first, slab->start);
}

/* Where the transfer starts in the view, which is set first if it has to change. */
static int locate(struct array_file *file, const struct transfer *transfer, int64_t *offset)
{
    const struct mpiio_file *own = file->handle;
    const struct stored_array *array = transfer->variable->array;
    const struct region *region = &transfer->region;
    int64_t start = raw_offset(transfer->variable, transfer->record) + own->shift,
            stride = raw_stride(array);
    *offset = 0;
    if (array->regions == REGIONS_SLABS) {
        if (region_elements(region))
            *offset = start + slab_offset(array, &region->box) * dtype_bytes(transfer->dtype);
        return own->has_view ? set_view(file, NULL, NULL, 0) : 0;
    }
    if (!has_one_view(array))
        return set_view(file, array, region, start);
    bool in_view =
        own->viewed == array && start >= own->view_start && (start - own->view_start) % stride == 0;
    if (!in_view && set_view(file, array, &array->own, start))
        return -1;
    if (region_elements(region))
        *offset = (start - own->view_start) / stride * region_elements(&array->own) +
                  region_offset(&array->own, region);
    return 0;
}

static int plain_transfer(struct array_file *file, const struct transfer *transfer)
{
    struct mpiio_file *own = file->handle;
    struct message memory;
    int64_t offset;
    if (locate(file, transfer, &offset) || describe_in_memory(transfer, &memory, file->problem))
        return -1;
    if (file->nonblocking) {
        struct pending *pending = APPEND(own->pending, own->pending_count);
        pending->memory = memory;
        return mpiio_start(file, own->handle, offset, transfer->values, &memory, &pending->request);
    }
    if (mpiio_move(file, own->handle, file->collective, offset, transfer->values, &memory))
        return -1;
    return message_free(&memory, file->problem);
}

static int plain_sync(struct array_file *file)
{
    struct mpiio_file *own = file->handle;
    return MPI_CHECK(file->problem, MPI_File_sync(own->handle));
}

static int plain_close(struct array_file *file)
{
    struct mpiio_file *own = file->handle;
    int result = MPI_CHECK(file->problem, MPI_File_close(&own->handle));
    free(own->pending);
    free(own);
    return result;
}

static const struct file_ops plain_ops = {.open = plain_open,
                                          .transfer = plain_transfer,
                                          .complete = plain_complete,
                                          .sync = plain_sync,
                                          .close = plain_close};

const struct api api_mpiio = {
    .name = "mpiio",
    .extension = "bin",
    .flags = API_MPIIO | API_CHUNKS | API_COMPOUND | API_NONBLOCKING | API_WHOLE_CHUNKS | API_RAW,
    .ops = &plain_ops,
    .filtered_ops = &mpiio_filtered_ops,
    .serial_ops = &posix_ops,
};
