#include "bench/tools/record/preload/descriptors.h"

#include "bench/tools/record/preload/own_files.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DESCRIPTORS = 1 << 20, NOT_OWN = 0, OPENED_BEFORE_MPI = -1 };

struct description descriptions[CALLS_HANDLES];
static _Atomic short owners[DESCRIPTORS]; /* the handle plus 1, or one of the above */

void *system_next(struct system_entry *entry)
{
    if (!entry->next) {
        int error = errno;
        entry->next = dlsym(RTLD_NEXT, entry->name);
        errno = error;
    }
    return entry->next;
}

extern struct system_entry first_entry[] __asm__("__start_system_entries");
extern struct system_entry past_entries[] __asm__("__stop_system_entries");

__attribute__((constructor)) static void find_system_functions(void)
{
    for (struct system_entry *entry = first_entry; entry < past_entries; entry++)
        system_next(entry);
    dlerror();
}

static bool is_in_table(int fd)
{
    return fd >= 0 && fd < DESCRIPTORS;
}

static int64_t open_flags_of(int flags)
{
    int access = flags & O_ACCMODE;
    return (access != O_WRONLY ? OPEN_READS : 0) | (access != O_RDONLY ? OPEN_WRITES : 0) |
           (flags & O_CREAT ? OPEN_CREATES : 0) | (flags & O_EXCL ? OPEN_EXCLUSIVE : 0) |
           (flags & O_APPEND ? OPEN_APPENDS : 0) | (flags & O_TRUNC ? OPEN_TRUNCATES : 0) |
           (flags & O_DIRECT ? OPEN_DIRECT : 0) | (flags & O_DSYNC ? OPEN_SYNCS : 0);
}

/* With the lock. False if the file is not the program's. */
static bool describe_opening(const char *absolute, int flags, struct recorded_call *call)
{
    if (!path_is_own(absolute, (flags & O_ACCMODE) != O_RDONLY))
        return false;
    int64_t found = path_found(absolute);
    int handle = found == FOUND_UNKNOWN ? -1 : log_take_handle();
    if (handle < 0)
        return false;
    log_path(handle, absolute);
    *call = (struct recorded_call){.op = OP_POSIX_OPEN,
                                   .flags = open_flags_of(flags),
                                   .handle = handle,
                                   .offset = found,
                                   .path = handle};
    return true;
}

static void note_opening(const struct recorded_call *call, int fd, int64_t position)
{
    int handle = (int)call->handle;
    bool appends = call->flags & OPEN_APPENDS;
    descriptions[handle] =
        (struct description){handle, 1, appends, .position = appends ? -1 : position};
    owners[fd] = (short)(handle + 1);
    log_call(*call);
}

static void adopt(int fd, bool is_new)
{
    char absolute[PATH_MAX];
    struct recorded_call call;
    int error = errno;
    if (!log_enter())
        return;
    int flags = (int)syscall(SYS_fcntl, fd, F_GETFL);
    owners[fd] = NOT_OWN;
    if (path_of_descriptor(fd, absolute) && path_found(absolute) >= 0 &&
        describe_opening(absolute, flags | (is_new ? O_CREAT | O_EXCL : 0), &call)) {
        call.offset = is_new ? FOUND_ABSENT : call.offset;
        note_opening(&call, fd, -1);
    }
    log_leave();
    errno = error;
}

struct description *description_of(int fd)
{
    if (!is_in_table(fd) || owners[fd] == NOT_OWN || log_state != LOG_RECORDING ||
        log_thread.in_call)
        return NULL;
    if (owners[fd] == OPENED_BEFORE_MPI && log_is_own_process())
        adopt(fd, false);
    int owner = owners[fd];
    return owner > 0 ? &descriptions[owner - 1] : NULL;
}

int64_t description_position(struct description *file, int fd, bool writing)
{
    struct stat facts;
    if (file->position >= 0)
        return file->position;
    int error = errno;
    bool at_end = file->appends && writing && fstatat(fd, "", &facts, AT_EMPTY_PATH) == 0;
    file->position = at_end ? facts.st_size : syscall(SYS_lseek, fd, 0, SEEK_CUR);
    errno = error;
    return file->position < 0 ? 0 : file->position;
}

struct opening_call opening_begin(const char *function, int folder, const char *path, int flags,
                                  const void *caller)
{
    char absolute[PATH_MAX];
    struct opening_call opening = {.function = function};
    if (log_thread.in_call || log_thread.in_mpi || flags & (O_DIRECTORY | O_PATH))
        return opening;
    opening.early = log_state == LOG_WAITING;
    if (log_state != LOG_RECORDING || !log_is_own_process() || !caller_is_program(caller))
        return opening;
    int error = errno;
    if (log_enter()) {
        opening.noted = path_make_absolute(folder, path, absolute) &&
                        describe_opening(absolute, flags, &opening.call);
        opening.call.flags |= opening.noted ? name_flags(absolute, path) : 0;
        if (opening.noted)
            log_start(&opening.call, function, (int)opening.call.handle);
        else
            log_leave();
    }
    errno = error;
    return opening;
}

void opening_end(const struct opening_call *opening, int fd)
{
    int error = errno, handle = (int)opening->call.handle;
    if (!opening->noted) {
        descriptor_forget(fd);
        if (opening->early && is_in_table(fd))
            owners[fd] = OPENED_BEFORE_MPI;
        return;
    }
    log_return();
    if (fd < 0)
        log_failure(opening->function, handle, error, false);
    if (is_in_table(fd))
        note_opening(&opening->call, fd, 0);
    else
        log_free_handle(handle);
    log_leave();
    errno = error;
}

void descriptor_adopt_new(int fd, const void *caller)
{
    descriptor_forget(fd);
    if (is_in_table(fd) && log_state == LOG_RECORDING && !log_thread.in_mpi &&
        log_is_own_process() && caller_is_program(caller))
        adopt(fd, true);
}

void descriptor_copy(int from, int to)
{
    struct description *file = from == to ? NULL : description_of(from);
    if (from != to)
        descriptor_forget(to);
    if (!file || !is_in_table(to) || !log_is_own_process() || !log_enter())
        return;
    file->descriptors++;
    owners[to] = (short)(file->handle + 1);
    log_leave();
}

bool descriptor_release(int fd)
{
    int owner = owners[fd];
    owners[fd] = NOT_OWN;
    if (owner <= 0)
        return false;
    descriptions[owner - 1].stream = NULL;
    return --descriptions[owner - 1].descriptors == 0;
}

void descriptor_note_close(const struct description *file)
{
    log_call((struct recorded_call){.op = OP_POSIX_CLOSE, .handle = file->handle});
    log_free_handle(file->handle);
}

void descriptor_forget(int fd)
{
    int owner = is_in_table(fd) ? owners[fd] : NOT_OWN;
    if (owner == NOT_OWN || (log_state == LOG_RECORDING && !log_is_own_process()))
        return;
    if (owner > 0 && log_enter()) {
        if (descriptor_release(fd))
            descriptor_note_close(&descriptions[owner - 1]);
        log_leave();
    }
    owners[fd] = NOT_OWN;
}
