/* A file system with a weakness that this machine's lacks. Each variable is a delay in
 * microseconds, for calls on regular files by a rank of an MPI job.
 *
 * SLOW_CALL        each pwrite or pwritev, whatever its size
 * SLOW_READ        each pread, after it has taken its data
 * SLOW_LOCK        each fcntl lock that is taken
 * SLOW_MISALIGNED  each MiB of a pwrite that starts inside a 4 KiB block
 * SLOW_STREAM      each MiB of any pwrite, as if each rank had a narrow link
 * SLOW_SYNC        each fsync
 *
 * SLOW_RANK        only on the ranks whose digits it has
 *
 * A delay follows its write. One before it would often hide the race of the coordinates hazard. */
/* NOLINTBEGIN(clang-diagnostic-reserved-macro-identifier) */
#undef _FILE_OFFSET_BITS /* or each function would be another name for its 64-bit twin */
#undef _TIME_BITS
/* NOLINTEND(clang-diagnostic-reserved-macro-identifier) */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static void delay(const char *variable, double times)
{
    const char *amount = getenv(variable), *chosen = getenv("SLOW_RANK"),
               *rank = getenv("OMPI_COMM_WORLD_RANK");
    rank = rank ? rank : getenv("PMI_RANK");
    if (amount && rank && (!chosen || strstr(chosen, rank)))
        usleep((useconds_t)(strtod(amount, NULL) * times));
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite(int fd, const void *from, size_t bytes, off_t offset)
{
    ssize_t written = syscall(SYS_pwrite64, fd, from, bytes, offset);
    delay("SLOW_CALL", 1);
    delay("SLOW_STREAM", (double)bytes / (1 << 20));
    if (offset % 4096)
        delay("SLOW_MISALIGNED", (double)bytes / (1 << 20));
    return written;
}

ssize_t pwrite64(int fd, const void *from, size_t bytes, off64_t offset)
    __attribute__((alias("pwrite")));

ssize_t pwritev(int fd, const struct iovec *pieces, int count, off_t offset)
{
    ssize_t written = syscall(SYS_pwritev, fd, pieces, count, offset, 0);
    delay("SLOW_CALL", 1);
    return written;
}

ssize_t pwritev64(int fd, const struct iovec *pieces, int count, off64_t offset)
    __attribute__((alias("pwritev")));

ssize_t pread(int fd, void *into, size_t bytes, off_t offset)
{
    ssize_t got = syscall(SYS_pread64, fd, into, bytes, offset);
    if (got >= 0)
        delay("SLOW_READ", 1);
    return got;
}

ssize_t pread64(int fd, void *into, size_t bytes, off64_t offset) __attribute__((alias("pread")));

int fsync(int fd)
{
    delay("SLOW_SYNC", 1);
    return (int)syscall(SYS_fsync, fd);
}

int fcntl(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    struct flock *argument = va_arg(rest, struct flock *);
    va_end(rest);
    if (command == F_SETLKW && argument->l_type != F_UNLCK)
        delay("SLOW_LOCK", 1);
    return (int)syscall(SYS_fcntl, fd, command, argument);
}

int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
