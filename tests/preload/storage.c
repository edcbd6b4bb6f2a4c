/* Things that happen to a data file from outside.
 *
 * STORAGE_MAGIC      statfs gives this number as the kind of every file system
 * STORAGE_DELETE_IN  fsync or fdatasync: that call deletes its file */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int statfs(const char *file, struct statfs *buf)
{
    const char *magic = getenv("STORAGE_MAGIC");
    int result = (int)syscall(SYS_statfs, file, buf);
    if (result == 0 && magic)
        buf->f_type = strtol(magic, NULL, 0);
    return result;
}

static void delete_in(const char *call, int fd)
{
    const char *chosen = getenv("STORAGE_DELETE_IN");
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (chosen && strcmp(chosen, call) == 0 && readlink(link, path, sizeof path - 1) > 0)
        unlink(path);
}

int fsync(int fd)
{
    delete_in("fsync", fd);
    return (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    delete_in("fdatasync", fildes);
    return (int)syscall(SYS_fdatasync, fildes);
}
