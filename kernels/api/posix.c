/* The baseline: one pwrite or pread for each contiguous run. */
#include "kernels/api/posix.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct tiling raw_chunks(const struct file_array *array)
{
    const struct shape *shape = &array->bounds.shape;
    return tiling_make(shape, array->chunk.dims ? &array->chunk : shape);
}

static int64_t array_bytes(const struct file_array *array)
{
    return box_elements(&array->bounds) * dtype_bytes(array->spec->dtype);
}

int64_t raw_stride(const struct file_array *array)
{
    /* MPI-IO's views count in elements, so the gaps must be whole ones. */
    int64_t aligned = round_up(array_bytes(array), size_max(array->spec->alignment, 1));
    return round_up(aligned, dtype_bytes(array->spec->dtype));
}

/* Variables with the same number of records form a section. Those with the fewest come first. */
void raw_lay_out(struct array_file *file)
{
    struct variable *end = file->variables + file->variable_count;
    for (int64_t records = 1, start = 0; records < INT64_MAX;) {
        int64_t record_bytes = 0, next = INT64_MAX;
        for (struct variable *variable = file->variables; variable < end; variable++) {
            int64_t copies = spec_copies(variable->array->spec);
            if (copies > records)
                next = size_min(next, copies);
            if (copies != records)
                continue;
            variable->offset = start + record_bytes;
            record_bytes += raw_stride(variable->array);
        }
        for (struct variable *variable = file->variables; variable < end; variable++)
            if (spec_copies(variable->array->spec) == records)
                variable->record_bytes = record_bytes;
        start += records * record_bytes;
        records = next;
    }
}

int64_t raw_offset(const struct variable *variable, int64_t record)
{
    return variable->offset + record * variable->record_bytes;
}

int64_t raw_file_bytes(const struct array_file *file)
{
    int64_t end = 0;
    for (int64_t i = 0; i < file->variable_count; i++) {
        const struct file_array *array = file->variables[i].array;
        int64_t last = raw_offset(&file->variables[i], spec_copies(array->spec) - 1);
        end = size_max(end, last + array_bytes(array));
    }
    return end;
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
static int move_run(struct array_file *file, const struct transfer *transfer, int64_t in_memory,
                    int64_t in_variable, int64_t count)
{
    int64_t size = dtype_bytes(transfer->dtype), bytes = count * size;
    int64_t offset = raw_offset(transfer->variable, transfer->record) + in_variable * size;
    char *values = transfer->values + in_memory * size;
    while (bytes > 0) {
        ssize_t moved = file->writing ? pwrite(descriptor(file), values, (size_t)bytes, offset)
                                      : pread(descriptor(file), values, (size_t)bytes, offset);
        if (moved < 0 && errno == EINTR)
            continue;
        /* The file's last elements may be nobody's. */
        if (moved == 0 && !file->writing && transfer->variable->array->holes)
            return 0;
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
    struct box part = box_intersect(&transfer->region.box, chunk);
    int outer_axes = part.shape.dims - 1;
    int64_t run = part.shape.size[outer_axes];
    while (outer_axes > 0 && part.shape.size[outer_axes] == chunk->shape.size[outer_axes] &&
           part.shape.size[outer_axes] == transfer->memory.shape.size[outer_axes])
        run *= part.shape.size[--outer_axes];
    struct box at = part;
    do {
        if (move_run(file, transfer, box_offset(&transfer->memory, at.start),
                     chunk_offset + box_offset(chunk, at.start), run))
            return -1;
    } while (box_advance(&part, outer_axes, at.start));
    return 0;
}

static int posix_transfer(struct array_file *file, const struct transfer *transfer)
{
    const struct region *region = &transfer->region;
    for (int64_t i = 0; i < region->run_count; i++)
        if (move_run(file, transfer, region->offsets[i] - region->offsets[0], region->runs[i].start,
                     region->runs[i].count))
            return -1;
    if (region_has_runs(region) || !box_elements(&region->box))
        return 0;
    struct tiling chunks = raw_chunks(transfer->variable->array);
    struct box touched = tiling_touched(&chunks, &region->box), at = touched;
    do {
        struct box chunk = tiling_at(&chunks, at.start);
        if (move_part(file, transfer, &chunk, tiling_offset(&chunks, &chunk)))
            return -1;
    } while (box_advance(&touched, touched.shape.dims, at.start));
    return 0;
}

static int posix_sync(struct array_file *file)
{
    return fsync(descriptor(file)) ? FAIL(file->problem, "fsync: %s", strerror(errno)) : 0;
}

/* Each rank creates the file, so after a deletion some may have written to another one. */
static int posix_close(struct array_file *file)
{
    struct stat status;
    if (file->writing && fstat(descriptor(file), &status) == 0 && status.st_nlink == 0)
        return file_was_deleted(file);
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
