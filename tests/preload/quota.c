/* Every write to a file under QUOTA_FOLDER fails, as it does once a quota is used up. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_refused(int fd)
{
    const char *folder = getenv("QUOTA_FOLDER");
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (!folder || readlink(link, path, sizeof path - 1) < 0 ||
        strncmp(path, folder, strlen(folder)) != 0)
        return false;
    errno = EDQUOT;
    return true;
}

ssize_t write(int fd, const void *buf, size_t n)
{
    return is_refused(fd) ? -1 : syscall(SYS_write, fd, buf, n);
}

ssize_t pwrite(int fd, const void *buf, size_t nbytes, off_t offset)
{
    return is_refused(fd) ? -1 : syscall(SYS_pwrite64, fd, buf, nbytes, offset);
}
