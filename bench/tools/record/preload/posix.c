/* The entry points of POSIX. */
#include "bench/tools/record/preload/descriptors.h"
#include "bench/tools/record/preload/own_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

enum { NO_ARGUMENT = -1 };

static int folder_at(const struct system_call *call, int index)
{
    return index == NO_ARGUMENT ? AT_FDCWD : ARGUMENT(int, index);
}

/* The path follows the folder, and the flags follow the path. */
static word opened(const struct system_call *call, int folder, bool is_creat)
{
    int flags = is_creat ? O_CREAT | O_WRONLY | O_TRUNC : ARGUMENT(int, folder + 2);
    struct opening_call opening =
        opening_begin(call->entry->name, folder_at(call, folder),
                      ARGUMENT(const char *, folder + 1), flags, call->caller);
    word result = system_pass_on(call);
    opening_end(&opening, (int)result);
    return result;
}

static word made_temporary(const struct system_call *call, int unused)
{
    (void)unused;
    word result = system_pass_on(call);
    descriptor_adopt_new((int)result, call->caller);
    return result;
}

static word copied(const struct system_call *call, bool is_fcntl)
{
    word result = system_pass_on(call);
    if ((int)result >= 0 &&
        (!is_fcntl || ARGUMENT(int, 1) == F_DUPFD || ARGUMENT(int, 1) == F_DUPFD_CLOEXEC))
        descriptor_copy(ARGUMENT(int, 0), (int)result);
    return result;
}

/* Between log_enter and the noting of the call. `error` gets errno. */
static word make(const struct system_call *call, const struct recorded_call *noted, int path,
                 int *error)
{
    log_start(noted, call->entry->name, path);
    errno = *error;
    word result = system_pass_on(call);
    *error = errno;
    log_return();
    return result;
}

static void note_outcome(const struct system_call *call, struct recorded_call noted, int code)
{
    if (code == EINTR)
        return;
    if (code)
        log_failure(call->entry->name, (int)noted.handle, code,
                    noted.op == OP_POSIX_WRITE || noted.op == OP_POSIX_SYNC);
    noted.outcome = code ? OUTCOME_FAILED : OUTCOME_DONE;
    log_call(noted);
}

static word leave(word result, int error)
{
    log_leave();
    errno = error;
    return result;
}

static word closed(const struct system_call *call, int unused)
{
    (void)unused;
    int fd = ARGUMENT(int, 0), error = errno;
    struct description *file = description_of(fd);
    if (!file || !log_is_own_process() || !log_enter()) {
        descriptor_forget(fd);
        return system_pass_on(call);
    }
    bool last = descriptor_release(fd);
    word result = make(call, NULL, file->handle, &error);
    if ((int)result < 0)
        log_failure(call->entry->name, file->handle, error, true);
    if (last)
        descriptor_note_close(file);
    return leave(result, error);
}

static int64_t vector_bytes(const struct iovec *parts, int count)
{
    int64_t bytes = 0;
    for (int i = 0; parts && i < count && count <= IOV_MAX; i++)
        bytes += (int64_t)parts[i].iov_len;
    return bytes;
}

enum { AT_OFFSET = 1, VECTOR = 2 };

static word moved(const struct system_call *call, enum call_op op, int form)
{
    int fd = ARGUMENT(int, 0), error = errno;
    struct description *file = description_of(fd);
    if (!file || !log_enter())
        return system_pass_on(call);
    bool at = form & AT_OFFSET && call->arguments[3] >= 0;
    struct recorded_call noted = {
        .op = op,
        .flags = at ? TRAIT_AT_OFFSET : 0,
        .handle = file->handle,
        .offset = at ? call->arguments[3] : description_position(file, fd, op == OP_POSIX_WRITE),
        .count = form & VECTOR ? vector_bytes(ARGUMENT(const struct iovec *, 1), ARGUMENT(int, 2))
                               : call->arguments[2]};
    word result = make(call, &noted, file->handle, &error);
    noted.moved = result > 0 ? result : 0;
    if (!at) {
        /* Another thread may have moved it meanwhile. */
        noted.offset = file->position < 0 ? noted.offset : file->position;
        file->position = noted.offset + noted.moved;
    }
    note_outcome(call, noted, result < 0 ? error : 0);
    return leave(result, error);
}

static word sought(const struct system_call *call, int unused)
{
    (void)unused;
    int error = errno;
    struct description *file = description_of(ARGUMENT(int, 0));
    if (!file || !log_enter())
        return system_pass_on(call);
    word result = make(call, NULL, file->handle, &error);
    if (result >= 0) {
        file->position = file->appends ? -1 : result;
        log_call(
            (struct recorded_call){.op = OP_POSIX_SEEK, .handle = file->handle, .offset = result});
    }
    return leave(result, error);
}

/* posix_fallocate returns its error, and the others -1. */
static word changed(const struct system_call *call, enum call_op op, int64_t offset, int64_t count)
{
    int error = errno;
    struct description *file = description_of(ARGUMENT(int, 0));
    if (!file || !log_enter())
        return system_pass_on(call);
    struct recorded_call noted = {
        .op = op, .handle = file->handle, .offset = offset, .count = count};
    word result = make(call, &noted, file->handle, &error);
    note_outcome(call, noted, (int)result < 0 ? error : (int)result);
    return leave(result, error);
}

/* With the lock. Returns what is found there, or FOUND_UNKNOWN if that is not the program's. */
static int64_t name_path(const struct system_call *call, int folder, int index, int slot)
{
    char absolute[PATH_MAX];
    if (!path_make_absolute(folder_at(call, folder), ARGUMENT(const char *, index), absolute) ||
        !path_is_own(absolute, true))
        return FOUND_UNKNOWN;
    int64_t found = path_found(absolute);
    if (found != FOUND_UNKNOWN)
        log_path(slot, absolute);
    return found;
}

/* The format cuts a file only through a handle. */
static void note_truncation(int64_t found, int64_t length)
{
    int handle = log_take_handle();
    if (handle < 0)
        return;
    log_call((struct recorded_call){.op = OP_POSIX_OPEN,
                                    .flags = OPEN_WRITES,
                                    .handle = handle,
                                    .offset = found,
                                    .path = PATH_NAMED});
    log_call((struct recorded_call){.op = OP_POSIX_TRUNCATE, .handle = handle, .offset = length});
    log_call((struct recorded_call){.op = OP_POSIX_CLOSE, .handle = handle});
    log_free_handle(handle);
}

/* A call on a name, or on two. Each follows its folder, if the call has those. */
static word named(const struct system_call *call, enum call_op op, bool has_folders)
{
    int error = errno;
    if (log_state != LOG_RECORDING || log_thread.in_call || log_thread.in_mpi ||
        !log_is_own_process() || !caller_is_program(call->caller) || !log_enter())
        return system_pass_on(call);
    bool renames = op == OP_POSIX_RENAME;
    int64_t found = name_path(call, has_folders ? 0 : NO_ARGUMENT, has_folders, PATH_NAMED);
    if (found < 0 || (renames && name_path(call, has_folders ? 2 : NO_ARGUMENT, has_folders ? 3 : 1,
                                           PATH_RENAMED) == FOUND_UNKNOWN)) {
        leave(0, error);
        return system_pass_on(call);
    }
    word result = make(call, NULL, PATH_NAMED, &error);
    if ((int)result < 0)
        log_failure(call->entry->name, PATH_NAMED, error, false);
    else if (op == OP_POSIX_TRUNCATE)
        note_truncation(found, call->arguments[1]);
    else
        log_call((struct recorded_call){
            .op = op, .offset = found, .count = renames ? PATH_RENAMED : 0, .path = PATH_NAMED});
    return leave(result, error);
}

/* clang-format off */
#define WITH_64(symbol, ...) SYSTEM_WRAPPER(symbol, __VA_ARGS__) SYSTEM_WRAPPER(symbol##64, __VA_ARGS__)

WITH_64(open, opened, NO_ARGUMENT, false)
WITH_64(openat, opened, 0, false)
WITH_64(creat, opened, NO_ARGUMENT, true)
SYSTEM_WRAPPER(__open_2, opened, NO_ARGUMENT, false)
SYSTEM_WRAPPER(__open64_2, opened, NO_ARGUMENT, false)
SYSTEM_WRAPPER(__openat_2, opened, 0, false)
SYSTEM_WRAPPER(__openat64_2, opened, 0, false)
WITH_64(mkstemp, made_temporary, 0)
WITH_64(mkostemp, made_temporary, 0)
WITH_64(mkstemps, made_temporary, 0)
WITH_64(mkostemps, made_temporary, 0)
SYSTEM_WRAPPER(dup, copied, false)
SYSTEM_WRAPPER(dup2, copied, false)
SYSTEM_WRAPPER(dup3, copied, false)
WITH_64(fcntl, copied, true)
SYSTEM_WRAPPER(close, closed, 0)

SYSTEM_WRAPPER(write, moved, OP_POSIX_WRITE, 0)
SYSTEM_WRAPPER(writev, moved, OP_POSIX_WRITE, VECTOR)
WITH_64(pwrite, moved, OP_POSIX_WRITE, AT_OFFSET)
WITH_64(pwritev, moved, OP_POSIX_WRITE, AT_OFFSET | VECTOR)
SYSTEM_WRAPPER(pwritev2, moved, OP_POSIX_WRITE, AT_OFFSET | VECTOR)
SYSTEM_WRAPPER(pwritev64v2, moved, OP_POSIX_WRITE, AT_OFFSET | VECTOR)
SYSTEM_WRAPPER(read, moved, OP_POSIX_READ, 0)
SYSTEM_WRAPPER(__read_chk, moved, OP_POSIX_READ, 0)
SYSTEM_WRAPPER(readv, moved, OP_POSIX_READ, VECTOR)
WITH_64(pread, moved, OP_POSIX_READ, AT_OFFSET)
SYSTEM_WRAPPER(__pread_chk, moved, OP_POSIX_READ, AT_OFFSET)
SYSTEM_WRAPPER(__pread64_chk, moved, OP_POSIX_READ, AT_OFFSET)
WITH_64(preadv, moved, OP_POSIX_READ, AT_OFFSET | VECTOR)
SYSTEM_WRAPPER(preadv2, moved, OP_POSIX_READ, AT_OFFSET | VECTOR)
SYSTEM_WRAPPER(preadv64v2, moved, OP_POSIX_READ, AT_OFFSET | VECTOR)
WITH_64(lseek, sought, 0)

/* a, b, c and d are the call's arguments. */
SYSTEM_WRAPPER(fsync, changed, OP_POSIX_SYNC, 0, 0)
SYSTEM_WRAPPER(fdatasync, changed, OP_POSIX_SYNC, 0, 1)
WITH_64(ftruncate, changed, OP_POSIX_TRUNCATE, b, 0)
WITH_64(posix_fallocate, changed, OP_POSIX_ALLOCATE, b, c)
WITH_64(fallocate, changed, OP_POSIX_ALLOCATE, c, d)

WITH_64(truncate, named, OP_POSIX_TRUNCATE, false)
SYSTEM_WRAPPER(unlink, named, OP_POSIX_UNLINK, false)
SYSTEM_WRAPPER(remove, named, OP_POSIX_UNLINK, false)
SYSTEM_WRAPPER(unlinkat, named, OP_POSIX_UNLINK, true)
SYSTEM_WRAPPER(rename, named, OP_POSIX_RENAME, false)
SYSTEM_WRAPPER(renameat, named, OP_POSIX_RENAME, true)
SYSTEM_WRAPPER(renameat2, named, OP_POSIX_RENAME, true)
