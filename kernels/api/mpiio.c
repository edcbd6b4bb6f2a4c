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
    struct pending *pending;
    size_t pending_count;
};

/* Describes the parts of `box` chunk by chunk, either in the file or in the buffer. */
static int describe_chunks(const struct array_file *file, const struct box *box, bool in_file,
                           struct message *message)
{
    enum dtype dtype = file->spec->dtype;
    struct tiling chunks = raw_chunks(file);
    struct box touched = tiling_touched(&chunks, box), at = touched;
    int64_t count = box_elements(&touched);
    struct message *parts = xcalloc((size_t)count, sizeof *parts);
    MPI_Aint *offsets = xcalloc((size_t)count, sizeof *offsets);
    int result = 0;
    for (int64_t i = 0; result == 0 && i < count; i++) {
        struct box chunk = tiling_at(&chunks, at.start), part = box_intersect(box, &chunk);
        offsets[i] = in_file ? tiling_offset(&chunks, &chunk) * dtype_bytes(dtype) : 0;
        result = message_of_box(&part, in_file ? &chunk : box, dtype, &parts[i], file->problem);
        box_advance(&touched, touched.shape.dims, at.start);
    }
    if (result == 0)
        result = message_join(parts, offsets, count, dtype, message, file->problem);
    free(parts);
    free(offsets);
    return result;
}

/* The view repeats for each array, so that one serves the whole file. */
static int set_view(struct array_file *file, const struct box *box)
{
    struct mpiio_file *own = file->handle;
    struct problem *problem = file->problem;
    enum dtype dtype = file->spec->dtype;
    struct box whole = box_whole(&file->shape);
    struct message view;
    if (file->chunk.dims ? describe_chunks(file, box, true, &view)
                         : message_of_box(box, &whole, dtype, &view, problem))
        return -1;
    if (view.derived && (file->chunk.dims || file->spec->alignment) &&
        message_set_extent(&view, raw_stride(file), problem))
        return -1;
    MPI_TRY(problem,
            MPI_File_set_view(own->handle, 0, dtype_mpi(dtype), view.type, "native", file->hints));
    return message_free(&view, problem);
}

/* Steps through a chunked block are not successive stretches of its view. */
static bool has_one_view(const struct array_file *file)
{
    return file->boxes == BOXES_STEPS && (!file->chunk.dims || file->spec->steps <= 1);
}

static int plain_open(struct array_file *file)
{
    struct mpiio_file *own = file->handle = xcalloc(1, sizeof *own);
    if (mpiio_open(file, &own->handle))
        return -1;
    return has_one_view(file) ? set_view(file, &file->block) : 0;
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

/* Where the transfer starts in the view, which is set first if it has to change. */
static int locate(struct array_file *file, const struct transfer *transfer, int64_t *offset)
{
    const struct box *box = &transfer->box;
    int64_t index = raw_index(file, transfer->instance);
    if (file->boxes == BOXES_RUNS) {
        struct tiling chunks = raw_chunks(file);
        struct box whole = box_whole(&file->shape);
        struct box first = tiling_at(&chunks, tiling_touched(&chunks, box).start);
        int64_t before =
            file->chunk.dims ? tiling_offset(&chunks, &first) : box_offset(&whole, box->start);
        *offset = index * raw_stride(file) + before * dtype_bytes(file->spec->dtype);
    } else if (has_one_view(file)) {
        *offset = index * box_elements(&file->block) + box_offset(&file->block, box->start);
    } else {
        if (plain_complete(file) || set_view(file, box))
            return -1;
        *offset = index * box_elements(box);
    }
    if (!box_elements(box))
        *offset = 0;
    return 0;
}

static int plain_transfer(struct array_file *file, const struct transfer *transfer)
{
    struct mpiio_file *own = file->handle;
    struct message memory;
    int64_t offset;
    if (locate(file, transfer, &offset))
        return -1;
    if (file->chunk.dims ? describe_chunks(file, &transfer->box, false, &memory)
                         : message_of_run(box_elements(&transfer->box), file->spec->dtype, &memory,
                                          file->problem))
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

static const struct file_ops *choose_ops(const struct array_file *file)
{
    static const struct file_ops plain_ops = {.open = plain_open,
                                              .transfer = plain_transfer,
                                              .complete = plain_complete,
                                              .sync = plain_sync,
                                              .close = plain_close};
    if (file->spec->filter.codec)
        return &mpiio_filtered_ops;
    return file->serial ? &posix_ops : &plain_ops;
}

const struct api api_mpiio = {
    .name = "mpiio",
    .extension = "bin",
    .flags = API_MPIIO | API_CHUNKS | API_COMPOUND | API_NONBLOCKING | API_WHOLE_CHUNKS | API_RAW,
    .ops = choose_ops,
};
