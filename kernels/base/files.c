#include "kernels/base/files.h"

#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int read_file(const char *path, size_t limit, struct text *contents, struct problem *problem)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL(problem, "cannot open %s: %s", path, strerror(errno));
    int result = 0;
    for (size_t total = 0; result == 0;) {
        char buffer[16384];
        ssize_t length = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer));
        if (length == 0)
            break;
        if (length < 0)
            result = FAIL(problem, "cannot read %s: %s", path, strerror(errno));
        else if ((total += (size_t)length) > limit)
            result = FAIL(problem, "%s is larger than the limit of %s", path,
                          format_bytes((double)limit).text);
        else
            text_add_bytes(contents, buffer, (size_t)length);
    }
    close(fd);
    return result;
}

/* Closes `fd`, which may be that of a failed open. */
static bool write_and_close(int fd, const struct text *contents)
{
    bool written = fd >= 0 && write_fully(fd, text_string(contents), contents->length);
    return fd >= 0 && close(fd) == 0 && written;
}

/* As a shell's > would. /dev/stdout may be a log that already has lines, and goes on after them. */
static bool write_through(const char *path, const struct text *contents)
{
    struct stat named, own;
    for (int fd = STDOUT_FILENO; stat(path, &named) == 0 && fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &own) == 0 && own.st_dev == named.st_dev && own.st_ino == named.st_ino)
            return fflush(NULL) == 0 && write_fully(fd, text_string(contents), contents->length);
    return write_and_close(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), contents);
}

static bool write_beside_and_rename(const char *path, const struct stat *old,
                                    const struct text *contents)
{
    char *draft = NULL;
    int fd, attempt = 0;
    do {
        free(draft);
        draft = xformat("%s.%d.part", path, attempt++);
        fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (fd < 0 && errno == EEXIST);
    if (fd >= 0 && old)
        fchmod(fd, old->st_mode & 0777);
    bool written = write_and_close(fd, contents) && rename(draft, path) == 0;
    int cause = errno;
    if (fd >= 0 && !written)
        unlink(draft);
    free(draft);
    errno = cause;
    return written;
}

int replace_file(const char *path, const struct text *contents, struct problem *problem)
{
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    bool plain = !exists || (S_ISREG(old.st_mode) && old.st_nlink == 1 && access(path, W_OK) == 0);
    if (plain ? write_beside_and_rename(path, exists ? &old : NULL, contents)
              : write_through(path, contents))
        return 0;
    return FAIL(problem, "cannot write %s: %s", path, strerror(errno));
}

int make_folders(const char *path, struct problem *problem)
{
    char *partial = xstrdup(path);
    int result = 0;
    for (char *end = partial; result == 0 && *end;) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        *end = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            result = FAIL(problem, "cannot create the folder %s: %s", partial, strerror(errno));
        *end = kept;
    }
    free(partial);
    return result;
}

bool write_fully(int fd, const void *bytes, size_t length)
{
    const char *next = bytes;
    while (length) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, length));
        if (written <= 0)
            return false;
        next += written;
        length -= (size_t)written;
    }
    return true;
}
