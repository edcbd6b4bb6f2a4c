/* Things that happen to a data file from outside.
 *
 * STORAGE_MAGIC      statfs gives this number as the kind of every file system
 * STORAGE_CACHED     mincore finds this percentage of the pages in memory
 * STORAGE_DELETE_IN  fsync or fdatasync: that call deletes its file
 * STORAGE_REFUSE     after the first fsync, there is no memory for a buffer of this size
 * STORAGE_STRAY_AT   a stray byte lands at this offset when a writer closes a file of
 *                    STORAGE_STRAY_IN bytes */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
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

int mincore(void *start, size_t len, unsigned char *vec)
{
    const char *percent = getenv("STORAGE_CACHED");
    int result = (int)syscall(SYS_mincore, start, len, vec);
    size_t pages = len / (size_t)sysconf(_SC_PAGESIZE);
    for (size_t page = 0; result == 0 && percent && page < pages; page++)
        vec[page] = 100 * page < strtoul(percent, NULL, 10) * pages;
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

static bool synced;

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    const char *refused = synced ? getenv("STORAGE_REFUSE") : NULL;
    *memptr = refused && size == strtoul(refused, NULL, 10) ? NULL : memalign(alignment, size);
    return *memptr ? 0 : ENOMEM;
}

int fsync(int fd)
{
    synced = true;
    delete_in("fsync", fd);
    return (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    delete_in("fdatasync", fildes);
    return (int)syscall(SYS_fdatasync, fildes);
}

int close(int fd)
{
    const char *at = getenv("STORAGE_STRAY_AT"), *size = getenv("STORAGE_STRAY_IN");
    struct stat status;
    if (at && size && fstat(fd, &status) == 0 && status.st_size == strtoll(size, NULL, 10) &&
        (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        syscall(SYS_pwrite64, fd, "B", 1L, strtoll(at, NULL, 10));
    return (int)syscall(SYS_close, fd);
}
