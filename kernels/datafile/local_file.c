#include "kernels/datafile/local_file.h"

#include "kernels/base/checked.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int local_file_read(const struct local_file *file, int64_t offset, int64_t bytes, void *buffer,
                    struct problem *problem)
{
    for (int64_t done = 0; done < bytes;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(file->fd, (char *)buffer + done, (size_t)(bytes - done), offset + done));
        if (got <= 0)
            return FAIL(problem, "%s", got ? strerror(errno) : "the file is truncated");
        done += got;
    }
    return 0;
}

int64_t local_file_stored(const struct local_file *file, int64_t offset, int64_t bytes)
{
    int64_t end = size_add(offset, bytes), stored = 0;
    while (offset < end) {
        int64_t data = lseek(file->fd, offset, SEEK_DATA);
        if (data < 0)
            return errno == ENXIO ? stored : bytes;
        if (data >= end)
            break;
        offset = lseek(file->fd, data, SEEK_HOLE);
        if (offset <= data)
            return bytes;
        stored += size_min(offset, end) - data;
    }
    return stored;
}
