/* The baseline: one pwrite or pread for each contiguous run, with or without O_DIRECT. */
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

struct tiling raw_chunks(const struct stored_array *array)
{
    const struct shape *shape = &array->bounds.shape;
    return tiling_make(shape, array->chunk.dims ? &array->chunk : shape);
}

static int64_t array_bytes(const struct stored_array *array)
{
    return box_elements(&array->bounds) * dtype_bytes(array->spec->dtype);
}

int64_t raw_stride(const struct stored_array *array)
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

int64_t raw_file_bytes(const struct array_file *file, int64_t records)
{
    int64_t end = 0;
    for (int64_t i = 0; i < file->variable_count; i++) {
        const struct stored_array *array = file->variables[i].array;
        int64_t last =
            raw_offset(&file->variables[i], size_min(spec_copies(array->spec), records) - 1);
        end = size_max(end, last + array_bytes(array));
    }
    return end;
}

int64_t raw_gap_bytes(const struct array_file *file)
{
    int64_t most = 0, gaps = 0;
    for (int64_t i = 0; i < file->variable_count; i++)
        most = size_max(most, spec_copies(file->variables[i].array->spec));
    for (int64_t i = 0; i < file->variable_count; i++) {
        const struct stored_array *array = file->variables[i].array;
        if (spec_copies(array->spec) < most)
            gaps += (spec_copies(array->spec) - file_copies(file, array)) * raw_stride(array);
    }
    return gaps;
}

/* The most that goes through the aligned copy in one call. */
#define COPY_BYTES (8 * MIB)

struct posix_file {
    int fd;
    int64_t block; /* with O_DIRECT, offsets, lengths and addresses are multiples of it; else 0 */
    bool has_size;
};

/* A stretch of the file, and of memory. */
struct extent {
    int64_t offset, bytes;
    char *data;
};

static int descriptor(const struct array_file *file)
{
    return ((const struct posix_file *)file->handle)->fd;
}

/* A file system without O_DIRECT gets a plain open, which the check for the flag then finds. */
static int posix_open(struct array_file *file)
{
    int writes = file->direct ? O_RDWR : O_WRONLY;
    int flags = (file->writing ? writes | O_CREAT : O_RDONLY) | O_CLOEXEC;
    int fd = open(file->path, flags | (file->direct ? O_DIRECT : 0), 0666);
    if (fd < 0 && errno == EINVAL && file->direct)
        fd = open(file->path, flags, 0666);
    if (fd < 0)
        return FAIL(file->problem, "open %s: %s", file->path, strerror(errno));
    struct posix_file *own = file->handle = xcalloc(1, sizeof *own);
    /* Lustre wants whole pages, which also suit every disk's sectors. */
    *own = (struct posix_file){.fd = fd, .block = file->direct ? sysconf(_SC_PAGESIZE) : 0};
    return 0;
}

/* Returns the bytes moved, which are fewer only where a read meets the file's end; or -1. Linux
 * moves at most 2 GiB in one call, and says so with a short count. */
static int64_t move_extent(struct array_file *file, bool writing, struct extent extent)
{
    const struct posix_file *own = file->handle;
    int64_t done = 0;
    while (done < extent.bytes) {
        size_t left = (size_t)(extent.bytes - done);
        ssize_t moved = writing ? pwrite(own->fd, extent.data + done, left, extent.offset + done)
                                : pread(own->fd, extent.data + done, left, extent.offset + done);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved < 0 || (moved == 0 && writing))
            return FAIL(file->problem, "%s at byte %" PRId64 ": %s", writing ? "pwrite" : "pread",
                        extent.offset + done, moved ? strerror(errno) : "nothing was written");
        done += moved;
        if (moved == 0 || (!writing && own->block && moved % own->block))
            break;
    }
    return done;
}

static int set_lock(struct array_file *file, short type, struct extent extent)
{
    struct flock lock = {
        .l_type = type, .l_whence = SEEK_SET, .l_start = extent.offset, .l_len = extent.bytes};
    while (fcntl(descriptor(file), F_SETLKW, &lock) != 0)
        if (errno != EINTR)
            return FAIL(file->problem,
                        "fcntl cannot lock a block that ranks share, as O_DIRECT needs: %s",
                        strerror(errno));
    return 0;
}

/* Reads the block that is `at` bytes into `blocks`. Beyond the file's end it is zeros. */
static int fetch_block(struct array_file *file, struct extent blocks, int64_t at)
{
    int64_t block = ((const struct posix_file *)file->handle)->block;
    int64_t got =
        move_extent(file, false, (struct extent){blocks.offset + at, block, blocks.data + at});
    if (got < 0)
        return -1;
    memset(blocks.data + at + got, 0, (size_t)(block - got));
    return 0;
}

/* Moves the whole blocks around an extent through an aligned copy. A block that is only partly this
 * rank's is read, changed and written back under a lock. Returns as move_extent does. */
static int64_t move_through_copy(struct array_file *file, struct extent extent)
{
    int64_t block = ((const struct posix_file *)file->handle)->block;
    int64_t lead = extent.offset % block, tail = (extent.offset + extent.bytes) % block;
    struct extent blocks = {extent.offset - lead, round_up(lead + extent.bytes, block), NULL};
    if (workspace_reserve(&file->workspace, blocks.bytes + block, file->problem))
        return -1;
    blocks.data =
        file->workspace.data + (-(uintptr_t)file->workspace.data & (uintptr_t)(block - 1));
    if (!file->writing) {
        int64_t got = move_extent(file, false, blocks);
        if (got < 0)
            return -1;
        got = size_min(size_max(got - lead, 0), extent.bytes);
        memcpy(extent.data, blocks.data + lead, (size_t)got);
        return got;
    }
    bool shared = (lead || tail) && file->members > 1;
    if ((shared && set_lock(file, F_WRLCK, blocks)) || (lead && fetch_block(file, blocks, 0)) ||
        (tail && (!lead || blocks.bytes > block) &&
         fetch_block(file, blocks, blocks.bytes - block)))
        return -1;
    memcpy(blocks.data + lead, extent.data, (size_t)extent.bytes);
    if (move_extent(file, true, blocks) < 0 || (shared && set_lock(file, F_UNLCK, blocks)))
        return -1;
    return extent.bytes;
}

/* Whole blocks at aligned addresses go straight from the buffer, and the rest through a copy. */
static int64_t move_direct(struct array_file *file, struct extent extent)
{
    int64_t block = ((const struct posix_file *)file->handle)->block, done = 0;
    while (done < extent.bytes) {
        struct extent part = {extent.offset + done, extent.bytes - done, extent.data + done};
        int64_t lead = part.offset % block;
        bool straight =
            !lead && part.bytes >= block && (uintptr_t)part.data % (uintptr_t)block == 0;
        part.bytes =
            straight ? part.bytes - part.bytes % block : size_min(part.bytes, COPY_BYTES - lead);
        int64_t moved =
            straight ? move_extent(file, file->writing, part) : move_through_copy(file, part);
        if (moved < part.bytes)
            return moved < 0 ? -1 : done + moved;
        done += moved;
    }
    return done;
}

static int move_run(struct array_file *file, const struct transfer *transfer, int64_t in_memory,
                    int64_t in_variable, int64_t count)
{
    int64_t size = dtype_bytes(transfer->dtype);
    struct extent run = {raw_offset(transfer->variable, transfer->record) + in_variable * size,
                         count * size, transfer->values + in_memory * size};
    int64_t moved = file->direct ? move_direct(file, run) : move_extent(file, file->writing, run);
    if (moved < 0)
        return -1;
    /* The file's last elements may be nobody's. */
    if (moved == run.bytes || transfer->variable->array->holes)
        return 0;
    return FAIL(file->problem, "pread at byte %" PRId64 ": the file ends early",
                run.offset + moved);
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

/* O_DIRECT has written the last block whole. It can be cut only once every rank is done with it. */
static int cut_to_size(struct array_file *file)
{
    struct posix_file *own = file->handle;
    if (!file->writing || !own->block || own->has_size)
        return 0;
    own->has_size = true;
    int64_t end = raw_file_bytes(file, file->records);
    if (end % own->block == 0)
        return 0;
    MPI_TRY(file->problem, MPI_Barrier(file->comm));
    if (file->member == 0 && ftruncate(own->fd, end) != 0)
        return FAIL(file->problem, "ftruncate: %s", strerror(errno));
    return 0;
}

static int posix_add_record(struct array_file *file, int64_t record)
{
    (void)record;
    ((struct posix_file *)file->handle)->has_size = false;
    return 0;
}

static int posix_sync(struct array_file *file)
{
    if (cut_to_size(file))
        return -1;
    return fsync(descriptor(file)) ? FAIL(file->problem, "fsync: %s", strerror(errno)) : 0;
}

/* Each rank creates the file, so after a deletion some may have written to another one. */
static int posix_close(struct array_file *file)
{
    struct stat status;
    if (cut_to_size(file))
        return -1;
    if (file->writing && fstat(descriptor(file), &status) == 0 && status.st_nlink == 0)
        return file_was_deleted(file);
    int result = close(descriptor(file)) ? FAIL(file->problem, "close: %s", strerror(errno)) : 0;
    free(file->handle);
    return result;
}

const struct file_ops posix_ops = {.open = posix_open,
                                   .add_record = posix_add_record,
                                   .transfer = posix_transfer,
                                   .sync = posix_sync,
                                   .close = posix_close};

const struct api api_posix = {
    .name = "posix", .extension = "bin", .flags = API_COMPOUND | API_RAW, .ops = &posix_ops};
