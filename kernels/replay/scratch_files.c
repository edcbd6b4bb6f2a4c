#include "kernels/replay/scratch_files.h"

#include "kernels/base/files.h"
#include "kernels/base/memory.h"
#include "kernels/replay/calls.h"
#include "kernels/replay/values.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct scratch_path scratch_file_path(const struct kernel_context *context,
                                      const struct replay_index *index, size_t file)
{
    struct scratch_path path;
    size_t number = file % index->file_count;
    /* ROMIO takes what precedes a colon for the name of a driver, and fails as in the program. */
    snprintf(path.text, sizeof path.text, "%s-%zu%s%s.dat", context->path_prefix, number,
             strchr(basename(index->paths.items[number]), ':') ? ":0" : "",
             file == number ? "" : "-removed");
    return path;
}

bool windows_are_dealt(const struct kernel_context *context, const struct indexed_file *file)
{
    return context->folder_shared && file->uses & USE_SEVERAL_RANKS;
}

int window_owner(const struct kernel_context *context, const struct indexed_file *file,
                 int64_t window)
{
    return (int)(windows_are_dealt(context, file) ? (file->family + window) % context->ranks
                                                  : file->first_rank);
}

/* Of a file that is only read, the rest is a hole. */
static void filled_part(const struct indexed_file *file, int64_t *first, int64_t *past)
{
    bool whole = file->uses & USE_CHANGED;
    *first = whole ? 0 : file->read_first / WINDOW_BYTES * WINDOW_BYTES;
    *past = size_min(file->found, whole ? INT64_MAX : round_up(file->read_past, WINDOW_BYTES));
}

int64_t scratch_file_bytes(const struct indexed_file *file)
{
    int64_t first, past;
    filled_part(file, &first, &past);
    return file->uses & USE_CHANGED ? file->most_bytes : size_max(past - first, 0);
}

/* Where each node has its own folder, each needs a copy of what several ranks read. */
static bool makes_window(const struct kernel_context *context, const struct indexed_file *file,
                         int64_t window)
{
    if (!context->folder_shared && file->uses & USE_SEVERAL_RANKS && !(file->uses & USE_CHANGED))
        return context->nodes->local_rank == 0;
    return window_owner(context, file, window) == context->rank;
}

static int fail_on(struct kernel_context *context, const char *path)
{
    return FAIL(&context->problem, "cannot prepare %s: %s", path, strerror(errno));
}

static int start_anew(struct kernel_context *context, const struct replay_index *index, size_t file)
{
    struct scratch_path path = scratch_file_path(context, index, file);
    if (unlink(path.text) && errno != ENOENT)
        return fail_on(context, path.text);
    if (file >= index->file_count || index->files[file].found < 0)
        return 0;
    int fd = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 || ftruncate(fd, index->files[file].found) || close(fd))
        return fail_on(context, path.text);
    return 0;
}

static int fill(struct kernel_context *context, const struct replay_index *index, size_t file)
{
    struct scratch_path path = scratch_file_path(context, index, file);
    unsigned char *values = NULL;
    int64_t at, past;
    int fd = -1;
    bool failed = false;
    for (filled_part(&index->files[file], &at, &past); !failed && at < past; at += WINDOW_BYTES) {
        int64_t bytes = size_min(past - at, WINDOW_BYTES);
        if (!makes_window(context, &index->files[file], at / WINDOW_BYTES))
            continue;
        if (!values) {
            values = xcalloc((size_t)bytes, 1);
            fd = open(path.text, O_WRONLY | O_CLOEXEC);
        }
        values_make(context->seed, STAMP_INPUT, at, bytes, values);
        failed = fd < 0 || lseek(fd, at, SEEK_SET) < 0 || !write_fully(fd, values, (size_t)bytes);
        context->progress();
    }
    free(values);
    return failed || (fd >= 0 && (fsync(fd) || close(fd))) ? fail_on(context, path.text) : 0;
}

int scratch_files_reset(struct kernel_context *context, const struct replay_index *index,
                        bool changed)
{
    for (size_t i = 0; i < (changed ? 2 : 1) * index->file_count; i++) {
        const struct indexed_file *file = &index->files[i % index->file_count];
        if (changed == !!(file->uses & USE_CHANGED) && makes_window(context, file, 0) &&
            start_anew(context, index, i))
            return -1;
        context->progress();
    }
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    for (size_t i = 0; i < index->file_count; i++)
        if (changed == !!(index->files[i].uses & USE_CHANGED) && index->files[i].found > 0 &&
            fill(context, index, i))
            return -1;
    return MPI_CHECK(&context->problem, MPI_Barrier(context->comm));
}

int scratch_files_evict(struct kernel_context *context, const struct replay_index *index)
{
    for (size_t i = 0; i < index->file_count; i++) {
        const struct indexed_file *file = &index->files[i];
        bool in_charge = file->uses & USE_SEVERAL_RANKS ? context->nodes->local_rank == 0
                                                        : file->first_rank == context->rank;
        int fd = in_charge && file->found > 0
                     ? open(scratch_file_path(context, index, i).text, O_RDONLY | O_CLOEXEC)
                     : -1;
        if (fd >= 0) {
            (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
            close(fd);
        }
    }
    return MPI_CHECK(&context->problem, MPI_Barrier(context->comm));
}
