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

int replace_file(const char *path, const struct text *contents, struct problem *problem)
{
    char *draft = xformat("%s.part", path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool written = fd >= 0 && write_fully(fd, text_string(contents), contents->length);
    if (fd >= 0 && close(fd) != 0)
        written = false;
    int result = 0;
    if (!written || rename(draft, path) != 0) {
        result = FAIL(problem, "cannot write %s: %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    return result;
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
