/* With these, the headers would give the functions below other names or inline bodies. */
/* NOLINTBEGIN(clang-diagnostic-reserved-macro-identifier) */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE
/* NOLINTEND(clang-diagnostic-reserved-macro-identifier) */

#include "bench/run/worker/syscalls.h"

#include "kernels/base/memory.h"
#include "kernels/base/text.h"

#include <aio.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum descriptor_kind { NOT_LOOKED_AT, DATA_FILE, OTHER };

static char chosen[PATH_MAX];
static unsigned char kinds[1 << 16];
static _Atomic int64_t calls, bytes, locks, busy_ns, sync_ns, last_moved_ns;
static atomic_bool any_queued;
static _Thread_local const struct syscall_watcher *watching;
/* A preloaded pwrite may call pwrite64, which is the same system call. */
static _Thread_local int depth;

void syscalls_choose_files(const char *path)
{
    if (!path || !realpath(path, chosen))
        chosen[0] = '\0';
    syscalls_reset();
}

void syscalls_reset(void)
{
    /* A descriptor that fclose has closed may since have become another file. */
    memset(kinds, NOT_LOOKED_AT, sizeof kinds);
    calls = bytes = locks = busy_ns = sync_ns = last_moved_ns = 0;
    any_queued = false;
}

struct syscall_counts syscalls_counted(void)
{
    return (struct syscall_counts){calls,
                                   bytes,
                                   locks,
                                   any_queued ? INFINITY : (double)busy_ns / 1e9,
                                   (double)sync_ns / 1e9,
                                   (double)last_moved_ns / 1e9};
}

void syscalls_watch(const struct syscall_watcher *watcher)
{
    watching = watcher;
}

static bool names_data_file(int fd)
{
    char link[32], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    if (!starts_with(path, chosen))
        return false;
    /* MPI-IO's lock files add a second extension to the data file's name. */
    const char *name = path + strlen(chosen);
    return !*name || (*name == '/' && strchr(name, '.') == strrchr(name, '.'));
}

static inline bool is_data_file(int fd)
{
    /* A signal handler writes to standard error, and must not get as far as snprintf. */
    if (!chosen[0] || fd <= STDERR_FILENO)
        return false;
    if ((size_t)fd >= sizeof kinds)
        return names_data_file(fd);
    if (kinds[fd] == NOT_LOOKED_AT)
        kinds[fd] = names_data_file(fd) ? DATA_FILE : OTHER;
    return kinds[fd] == DATA_FILE;
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The clock would slow them by some percent, so of many small calls only some are timed, and stand
 * for the rest. A prime keeps out of step with calls that take turns. */
enum { ALL_TIMED = 128, TIMED_ONE_IN = 17, LARGE_CALL_BYTES = 65536 };

struct counted_call {
    bool counts;
    int weight; /* of its time; 0 if it is not timed */
    int64_t began_ns;
};

static inline struct counted_call enter(int fd, bool is_small)
{
    struct counted_call call = {.counts = depth++ == 0 && is_data_file(fd)};
    int64_t before = atomic_load_explicit(&calls, memory_order_relaxed);
    if (call.counts && (!is_small || before < ALL_TIMED))
        call.weight = 1;
    else if (call.counts && before % TIMED_ONE_IN == 0)
        call.weight = TIMED_ONE_IN;
    call.began_ns = call.weight ? now_ns() : 0;
    if (call.counts && watching)
        watching->before();
    return call;
}

/* Not a locked addition, which costs another percent: in the libraries under test, one thread of a
 * rank makes the calls. */
static inline void add(_Atomic int64_t *sum, int64_t more)
{
    atomic_store_explicit(sum, atomic_load_explicit(sum, memory_order_relaxed) + more,
                          memory_order_relaxed);
}

__attribute__((always_inline)) static inline void leave(struct counted_call call,
                                                        struct seen_call seen)
{
    enum call_kind kind = seen.kind;
    int64_t moved = seen.bytes;
    depth--;
    if (!call.counts)
        return;
    if (watching) {
        struct seen_call copy = seen; /* so that only this path builds it in memory */
        watching->after(&copy);
    }
    add(kind == TAKES_LOCK ? &locks : &calls, kind == MOVES_DATA || kind == TAKES_LOCK);
    add(&bytes, moved > 0 ? moved : 0);
    if (seen.queued)
        any_queued = true;
    if (!call.weight)
        return;
    int64_t now = now_ns();
    add(kind == SYNCS ? &sync_ns : &busy_ns, call.weight * (now - call.began_ns));
    if (moved > 0)
        atomic_store_explicit(&last_moved_ns, now, memory_order_relaxed);
}

static inline bool is_small_buffer(const void *buffer, size_t length)
{
    (void)buffer;
    return length < LARGE_CALL_BYTES;
}

static inline bool is_small_vector(const struct iovec *parts, int count)
{
    size_t length = 0;
    for (int i = 0; parts && i < count; i++)
        length += parts[i].iov_len;
    return length < LARGE_CALL_BYTES;
}

static enum call_kind kind_of_fcntl(int command, const struct flock *lock)
{
    bool sets = command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
                command == F_OFD_SETLKW;
    return sets && lock && lock->l_type != F_UNLCK ? TAKES_LOCK : ONLY_WAITS;
}

/* The next definition. It is looked up on first use, since libraries' constructors may call it. */
#define NEXT(name)                 \
    static __typeof__(name) *next; \
    if (!next)                     \
    *(void **)&next = dlsym(RTLD_NEXT, #name)

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
#define WRAP(type, name, parameters, arguments, descriptor, which, is_small, ...)          \
    type name parameters                                                                   \
    {                                                                                      \
        NEXT(name);                                                                        \
        struct counted_call call = enter(descriptor, is_small);                            \
        type result = next arguments;                                                      \
        leave(call, (struct seen_call){.kind = (which), .fd = (descriptor), __VA_ARGS__}); \
        return result;                                                                     \
    }

#define IS_WRITE(name) (strchr(#name, 'w') != NULL)
#define IS_SMALL(from, n) _Generic(n, int : is_small_vector, default : is_small_buffer)(from, n)
#define WRAP_STREAM(name, data, count)                                               \
    WRAP(ssize_t, name, (int fd, data from, count n), (fd, from, n), fd, MOVES_DATA, \
         IS_SMALL(from, n), .writes = IS_WRITE(name), .offset = -1, .bytes = result)
#define WRAP_AT(name, data, count, place)                                                          \
    WRAP(ssize_t, name, (int fd, data from, count n, place at), (fd, from, n, at), fd, MOVES_DATA, \
         IS_SMALL(from, n), .writes = IS_WRITE(name), .offset = at, .bytes = result)
/* The C library's own threads make these calls later, where they cannot be seen. */
#define WRAP_QUEUED(name, block)                                                                 \
    WRAP(int, name, (struct block * request), (request), request->aio_fildes, MOVES_DATA, false, \
         .writes = IS_WRITE(name), .queued = true, .offset = request->aio_offset,                \
         .bytes = result ? 0 : (int64_t)request->aio_nbytes)
#define WRAP_FCNTL(name)                                                           \
    int name(int fd, int command, ...)                                             \
    {                                                                              \
        NEXT(name);                                                                \
        va_list rest;                                                              \
        va_start(rest, command);                                                   \
        void *argument = va_arg(rest, void *);                                     \
        va_end(rest);                                                              \
        struct counted_call call = enter(fd, false);                               \
        int result = next(fd, command, argument);                                  \
        leave(call, (struct seen_call){.kind = kind_of_fcntl(command, argument)}); \
        return result;                                                             \
    }

WRAP_STREAM(read, void *, size_t)
WRAP_STREAM(write, const void *, size_t)
WRAP_STREAM(readv, const struct iovec *, int)
WRAP_STREAM(writev, const struct iovec *, int)
WRAP_AT(pread, void *, size_t, off_t)
WRAP_AT(pread64, void *, size_t, off64_t)
WRAP_AT(pwrite, const void *, size_t, off_t)
WRAP_AT(pwrite64, const void *, size_t, off64_t)
WRAP_AT(preadv, const struct iovec *, int, off_t)
WRAP_AT(preadv64, const struct iovec *, int, off64_t)
WRAP_AT(pwritev, const struct iovec *, int, off_t)
WRAP_AT(pwritev64, const struct iovec *, int, off64_t)
WRAP_QUEUED(aio_read, aiocb)
WRAP_QUEUED(aio_read64, aiocb64)
WRAP_QUEUED(aio_write, aiocb)
WRAP_QUEUED(aio_write64, aiocb64)
WRAP_FCNTL(fcntl)
#if __GLIBC_PREREQ(2, 28)
WRAP_FCNTL(fcntl64)
#endif
WRAP(int, flock, (int fd, int how), (fd, how), fd, (how & LOCK_UN) ? ONLY_WAITS : TAKES_LOCK, false,
     .bytes = 0)
WRAP(int, fsync, (int fd), (fd), fd, SYNCS, false, .bytes = 0)
WRAP(int, fdatasync, (int fd), (fd), fd, SYNCS, false, .bytes = 0)
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */

int close(int fd)
{
    NEXT(close);
    if (fd >= 0 && (size_t)fd < sizeof kinds)
        kinds[fd] = NOT_LOOKED_AT;
    return next(fd);
}

/* The probes' timer must not cut a library's pause short. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int nanosleep(const struct timespec *wanted, struct timespec *left)
{
    struct timespec rest = *wanted;
    int error;
    do
        error = clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){rest.tv_sec, rest.tv_nsec},
                                &rest);
    while (error == EINTR && watching);
    if (error == EINTR && left)
        *left = rest;
    errno = error ? error : errno;
    return error ? -1 : 0;
}

int usleep(useconds_t micro)
{
    return nanosleep(&(struct timespec){micro / 1000000, micro % 1000000 * 1000L}, NULL);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

bool syscalls_is_wrapper(const char *function)
{
    static const char *const prefixes[] = {"read",      "write", "pread",     "pwrite",
                                           "aio_",      "fcntl", "flock",     "fsync",
                                           "fdatasync", "close", "nanosleep", "usleep"};
    for (size_t i = 0; function && i < COUNT_OF(prefixes); i++)
        if (starts_with(function, prefixes[i]))
            return true;
    return false;
}
