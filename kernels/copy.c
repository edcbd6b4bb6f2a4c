/* The drain from node-local storage: each rank copies a file with its part of the array from
 * `from_target` to the target, as `srun cp` would. The read is cold, and the copy is synced. */
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/dataset/dataset.h"
#include "kernels/dataset/sample.h"
#include "kernels/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALL_BYTES (4 * MIB)

struct copy {
    struct pattern pattern;
    struct box block;
    int64_t bytes, slices; /* the original is made, and the copy checked, slice by slice */
    int original;          /* it has no name, so that not even a crash leaves it behind */
    struct workspace buffer;
};

static int estimate(const struct spec *spec, struct footprint *footprint, struct problem *problem)
{
    struct shape shape, grid;
    if (!spec->from_target)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "copy needs a from_target to copy from");
    if (spec->decomp.kind == DECOMP_ROOT || decomp_has_runs(&spec->decomp))
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "copy gives each rank a block: use decomp: rows");
    if (spec_geometry(spec, &shape, &grid, problem) ||
        pattern_fits(&spec->pattern, spec->dtype, problem))
        return -1;
    struct amount array = amount_of_array(&shape, &grid, spec->dtype);
    int64_t buffer = 2 * SLAB_BYTES + array.largest / grid_block(&grid, &shape, 0).shape.size[0];
    *footprint = (struct footprint){.pass_bytes = array.total,
                                    .memory = {size_mul(buffer, spec->ranks), buffer},
                                    .file = array};
    return 0;
}

static int fail_on(struct kernel_context *context, const char *action, const char *path)
{
    return FAIL(&context->problem, "cannot %s %s: %s", action, path, strerror(errno));
}

/* A file that ends early gives ENODATA. */
static bool read_fully(int fd, char *into, int64_t bytes, int64_t offset)
{
    for (ssize_t got; bytes > 0; into += got, bytes -= got, offset += got) {
        errno = ENODATA;
        if ((got = pread(fd, into, (size_t)bytes, offset)) <= 0)
            return false;
    }
    return true;
}

/* Returns the slice's bytes, for which the buffer then has room, or -1. */
static int64_t take_slice(struct kernel_context *context, int64_t index, struct box *slice)
{
    struct copy *copy = context->state;
    *slice = box_slice(&copy->block, 0, index, copy->slices);
    int64_t bytes = box_elements(slice) * dtype_bytes(context->spec->dtype);
    context->progress();
    return workspace_reserve(&copy->buffer, size_max(bytes, CALL_BYTES), &context->problem) ? -1
                                                                                            : bytes;
}

/* A folder that is missing or full is no fault of the stack, so it skips the case. */
static int write_original(struct kernel_context *context)
{
    struct copy *copy = context->state;
    char *name = xformat("%s/bench-copy.XXXXXX", context->from_folder);
    copy->original = mkstemp(name);
    int error = copy->original < 0 || unlink(name) ? errno : 0;
    free(name);
    for (int64_t i = 0; !error && i < copy->slices; i++) {
        struct box slice;
        int64_t bytes = take_slice(context, i, &slice);
        if (bytes < 0)
            return -1;
        pattern_fill(&copy->pattern, (struct instance){0, 0}, &slice, copy->buffer.data);
        error = write_fully(copy->original, copy->buffer.data, (size_t)bytes) ? 0 : errno;
    }
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_INT, MPI_MAX, context->comm));
    if (error)
        problem_set(&context->skip, STATUS_SKIPPED, "cannot write the files to copy in %s: %s",
                    context->from_folder, strerror(error));
    return 0;
}

static int prepare(struct kernel_context *context)
{
    struct copy *copy = context->state = xcalloc(1, sizeof *copy);
    struct shape shape, grid;
    if (spec_geometry(context->spec, &shape, &grid, &context->problem) ||
        pattern_create(context, context->spec, &shape, &copy->pattern))
        return -1;
    copy->block = grid_block(&grid, &shape, context->rank);
    copy->bytes = box_elements(&copy->block) * dtype_bytes(context->spec->dtype);
    copy->slices = size_min(copy->block.shape.size[0], divide_up(copy->bytes, SLAB_BYTES));
    context->path = intern_format("%s-rank%d.bin", context->path_prefix, context->rank);
    context->file_bytes = shape_elements(&shape) * dtype_bytes(context->spec->dtype);
    return write_original(context);
}

static int before_sample(struct kernel_context *context)
{
    struct copy *copy = context->state;
    if (unlink(context->path) && errno != ENOENT)
        return fail_on(context, "remove", context->path);
    return cache_evict_own_file(context, copy->original);
}

static int pass(struct kernel_context *context)
{
    struct copy *copy = context->state;
    int fd = open(context->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail_on(context, "create", context->path);
    context->stage_done(context, STAGE_OPEN);
    for (int64_t done = 0; !context->rehearsal && done < copy->bytes; done += CALL_BYTES) {
        int64_t bytes = size_min(CALL_BYTES, copy->bytes - done);
        if (!read_fully(copy->original, copy->buffer.data, bytes, done))
            return fail_on(context, "read the file to copy in", context->from_folder);
        if (!write_fully(fd, copy->buffer.data, (size_t)bytes))
            return fail_on(context, "write", context->path);
        context->advance((double)(done + bytes) / (double)copy->bytes);
    }
    context->stage_done(context, STAGE_TRANSFER);
    if (fsync(fd))
        return fail_on(context, "sync", context->path);
    context->stage_done(context, STAGE_SYNC);
    if (close(fd))
        return fail_on(context, "close", context->path);
    context->stage_done(context, STAGE_CLOSE);
    return 0;
}

static int verify(struct kernel_context *context)
{
    struct copy *copy = context->state;
    int fd = open(context->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_on(context, "open", context->path);
    (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    for (int64_t i = 0, offset = 0, bytes; i < copy->slices; i++, offset += bytes) {
        struct box slice;
        if ((bytes = take_slice(context, i, &slice)) < 0)
            return -1;
        if (read_fully(fd, copy->buffer.data, bytes, offset))
            pattern_check(&copy->pattern, (struct instance){0, 0}, &slice, copy->buffer.data,
                          &context->wrong);
        else
            problem_set(&context->wrong, STATUS_CORRUPT, "the copy cannot be read whole: %s",
                        strerror(errno));
    }
    close(fd);
    return 0;
}

static int release(struct kernel_context *context)
{
    struct copy *copy = context->state;
    if (copy->original >= 0)
        close(copy->original);
    pattern_free(&copy->pattern);
    workspace_free(&copy->buffer);
    free(copy);
    return 0;
}

const struct kernel kernel_copy = {
    .name = "copy",
    .flags = KERNEL_COPIES,
    .estimate = estimate,
    .prepare = prepare,
    .before_sample = before_sample,
    .pass = pass,
    .verify = verify,
    .release = release,
};
