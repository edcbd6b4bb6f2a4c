#include "build_config.h"
#include "kernels/datafile/reader.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_USER_BLOCK = 512 };

int local_file_read(const struct local_file *file, int64_t offset, int64_t bytes, void *buffer,
                    struct problem *problem)
{
    for (int64_t done = 0; done < bytes;) {
        ssize_t got = pread(file->fd, (char *)buffer + done, (size_t)(bytes - done), offset + done);
        if (got == 0)
            return FAIL(problem, "the file is truncated");
        if (got < 0 && errno != EINTR)
            return FAIL(problem, "%s", strerror(errno));
        done += got > 0 ? got : 0;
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

static bool has_signature(const struct local_file *file, int64_t offset, const char *signature)
{
    char found[16];
    struct problem unreadable = {0};
    size_t length = strlen(signature);
    return local_file_read(file, offset, (int64_t)length, found, &unreadable) == 0 &&
           memcmp(found, signature, length) == 0;
}

/* The superblock may follow a user block, whose size is a power of two. */
static bool is_hdf5(const struct local_file *file)
{
    for (int64_t at = 0; at < file->bytes && at < INT64_MAX / 2;
         at = at ? 2 * at : FIRST_USER_BLOCK)
        if (has_signature(file, at, "\x89HDF\r\n\x1a\n"))
            return true;
    return false;
}

static int reject_format(const struct local_file *file, struct problem *problem)
{
    static const struct {
        const char *signature, *what;
    } others[] = {
        {"\x0e\x03\x13\x01", "an HDF4 file"},
        {"GRIB", "a GRIB file"},
        {"\x1f\x8b", "packed with gzip"},
        {"version https:", "a Git LFS pointer"},
    };
    if (file->bytes == 0)
        return FAIL(problem, "the file is empty");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (has_signature(file, 0, others[i].signature))
            return FAIL(problem, "not a netCDF or HDF5 file: it is %s", others[i].what);
    return FAIL(problem, "not a netCDF or HDF5 file");
}

static int pick_reader(struct local_file *file, struct problem *problem)
{
    if (has_signature(file, 0, "CDF")) {
        file->reader = &classic_reader;
        return 0;
    }
    if (!is_hdf5(file))
        return reject_format(file, problem);
#if HAVE_HDF5
    file->reader = &hdf5_reader;
    return 0;
#else
    return FAIL_AS(problem, STATUS_SKIPPED, "a netCDF-4 or HDF5 file, and this build has no HDF5");
#endif
}

int local_file_open(const char *path, struct local_file *file, struct problem *problem)
{
    *file = (struct local_file){.path = realpath(path, NULL), .fd = -1};
    if (!file->path && strstr(path, "://"))
        return FAIL(problem, "only local files are read: download it first");
    struct stat status;
    if (!file->path || stat(file->path, &status))
        return FAIL(problem, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(problem,
                    S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
    file->bytes = status.st_size;
    file->fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (file->fd < 0)
        return FAIL(problem, "%s", strerror(errno));
    if (pick_reader(file, problem))
        return -1;
    return file->reader->open(file, problem);
}

void local_file_close(struct local_file *file)
{
    if (file->reader)
        file->reader->close(file);
    if (file->fd >= 0)
        close(file->fd);
    free(file->path);
    *file = (struct local_file){.fd = -1};
}
