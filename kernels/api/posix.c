/* The baseline: one pwrite or pread for each contiguous run. */
#include "kernels/api/posix.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct tiling raw_chunks(const struct array_file *file)
{
    return tiling_make(&file->shape, file->chunk.dims ? &file->chunk : &file->shape);
}

static int64_t array_bytes(const struct array_file *file)
{
    return shape_elements(&file->shape) * dtype_bytes(file->spec->dtype);
}

int64_t raw_stride(const struct array_file *file)
{
    /* MPI-IO's views count in elements, so the gaps must be whole ones. */
    int64_t aligned = round_up(array_bytes(file), size_max(file->spec->alignment, 1));
    return round_up(aligned, dtype_bytes(file->spec->dtype));
}

int64_t raw_index(const struct array_file *file, struct instance instance)
{
    return instance.record * spec_arrays(file->spec) + instance.array;
}

int64_t raw_file_bytes(const struct array_file *file)
{
    int64_t count = spec_arrays(file->spec) * spec_copies(file->spec);
    return size_add(size_mul(count - 1, raw_stride(file)), array_bytes(file));
}

static int descriptor(const struct array_file *file)
{
    return *(const int *)file->handle;
}

static int posix_open(struct array_file *file)
{
    int fd = open(file->path, (file->writing ? O_WRONLY | O_CREAT : O_RDONLY) | O_CLOEXEC, 0666);
    if (fd < 0)
        return FAIL(file->problem, "open %s: %s", file->path, strerror(errno));
    file->handle = xcalloc(1, sizeof fd);
    *(int *)file->handle = fd;
    return 0;
}

/* Linux moves at most 2 GiB in one call, and says so with a short count. */
static int move_run(struct array_file *file, char *values, int64_t bytes, int64_t offset)
{
    while (bytes > 0) {
        ssize_t moved = file->writing ? pwrite(descriptor(file), values, (size_t)bytes, offset)
                                      : pread(descriptor(file), values, (size_t)bytes, offset);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved <= 0)
            return FAIL(file->problem, "%s at byte %" PRId64 ": %s",
                        file->writing ? "pwrite" : "pread", offset,
                        moved ? strerror(errno) : "the file ends early");
        values += moved;
        offset += moved;
        bytes -= moved;
    }
    return 0;
}

static int move_part(struct array_file *file, const struct transfer *transfer,
                     const struct box *chunk, int64_t chunk_offset)
{
    struct box part = box_intersect(&transfer->box, chunk);
    int64_t size = dtype_bytes(file->spec->dtype);
    int outer_axes = part.shape.dims - 1;
    int64_t run = part.shape.size[outer_axes];
    while (outer_axes > 0 && part.shape.size[outer_axes] == chunk->shape.size[outer_axes] &&
           part.shape.size[outer_axes] == transfer->box.shape.size[outer_axes])
        run *= part.shape.size[--outer_axes];
    struct box at = part;
    do {
        if (move_run(file, transfer->values + box_offset(&transfer->box, at.start) * size,
                     run * size, chunk_offset + box_offset(chunk, at.start) * size))
            return -1;
    } while (box_advance(&part, outer_axes, at.start));
    return 0;
}

static int posix_transfer(struct array_file *file, const struct transfer *transfer)
{
    if (!box_elements(&transfer->box))
        return 0;
    struct tiling chunks = raw_chunks(file);
    struct box touched = tiling_touched(&chunks, &transfer->box), at = touched;
    int64_t base = raw_index(file, transfer->instance) * raw_stride(file);
    do {
        struct box chunk = tiling_at(&chunks, at.start);
        if (move_part(file, transfer, &chunk,
                      base + tiling_offset(&chunks, &chunk) * dtype_bytes(file->spec->dtype)))
            return -1;
    } while (box_advance(&touched, touched.shape.dims, at.start));
    return 0;
}

static int posix_sync(struct array_file *file)
{
    return fsync(descriptor(file)) ? FAIL(file->problem, "fsync: %s", strerror(errno)) : 0;
}

static int posix_close(struct array_file *file)
{
    int result = close(descriptor(file)) ? FAIL(file->problem, "close: %s", strerror(errno)) : 0;
    free(file->handle);
    return result;
}

const struct file_ops posix_ops = {
    .open = posix_open, .transfer = posix_transfer, .sync = posix_sync, .close = posix_close};

static const struct file_ops *choose_ops(const struct array_file *file)
{
    (void)file;
    return &posix_ops;
}

const struct api api_posix = {
    .name = "posix", .extension = "bin", .flags = API_COMPOUND | API_RAW, .ops = choose_ops};
