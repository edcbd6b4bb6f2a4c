/* A mount without working file locks. With NO_LOCKS=refused they fail, as under Lustre's noflock.
 * Otherwise they are granted and lock nothing, as between two nodes under localflock. A read then
 * takes a moment, as it does over a network. */
/* NOLINTBEGIN(clang-diagnostic-reserved-macro-identifier) */
#undef _FILE_OFFSET_BITS /* or fcntl would be another name for fcntl64 */
#undef _TIME_BITS
/* NOLINTEND(clang-diagnostic-reserved-macro-identifier) */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int fcntl(int fd, int cmd, ...)
{
    va_list arguments;
    va_start(arguments, cmd);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (cmd != F_SETLK && cmd != F_SETLKW)
        return (int)syscall(SYS_fcntl, fd, cmd, argument);
    const char *mode = getenv("NO_LOCKS");
    errno = ENOSYS;
    return mode && strcmp(mode, "refused") == 0 ? -1 : 0;
}

int fcntl64(int fd, int cmd, ...) __attribute__((alias("fcntl")));

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    ssize_t result = syscall(SYS_pread64, fd, buf, nbytes, offset);
    if (result >= 0)
        usleep(1000);
    return result;
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off_t offset) __attribute__((alias("pread")));
