/* Opening a file of any format, reading a variable's values, and converting them. */
#include "build_config.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/local_file.h"
#include "kernels/model/buffer.h"
#include "kernels/model/tiling.h"

#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_USER_BLOCK = 512 };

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

static int reject_known_format(const struct local_file *file, struct problem *problem)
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
    return 0;
}

static int open_reader(struct local_file *file, struct problem *problem)
{
    if (has_signature(file, 0, "CDF"))
        file->reader = &classic_reader;
    else if (!is_hdf5(file))
        return reject_known_format(file, problem);
    else
#if HAVE_HDF5
        file->reader = &hdf5_reader;
#else
        return FAIL_AS(problem, STATUS_SKIPPED,
                       "a netCDF-4 or HDF5 file, and this build has no HDF5");
#endif
    return file->reader->open(file, problem);
}

int local_file_open_any(const char *path, struct local_file *file, struct problem *problem)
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
    return open_reader(file, problem);
}

int local_file_open(const char *path, struct local_file *file, struct problem *problem)
{
    if (local_file_open_any(path, file, problem))
        return -1;
    return file->reader ? 0 : FAIL(problem, "not a netCDF or HDF5 file");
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

/* long double is the one type that holds every 64-bit integer and every double. */
#define LOAD(type) ((long double)((const type *)stored)[i])
#define STORE(type) (((type *)values)[i] = (type)value)

static long double load(const struct variable_info *info, const void *stored, int64_t i)
{
    switch (dtype_part(info->dtype)) {
    case DTYPE_FLOAT32:
        return LOAD(float);
    case DTYPE_INT8:
        return info->is_unsigned ? LOAD(uint8_t) : LOAD(int8_t);
    case DTYPE_INT16:
        return info->is_unsigned ? LOAD(uint16_t) : LOAD(int16_t);
    case DTYPE_INT32:
        return info->is_unsigned ? LOAD(uint32_t) : LOAD(int32_t);
    case DTYPE_INT64:
        return info->is_unsigned ? LOAD(uint64_t) : LOAD(int64_t);
    default:
        return LOAD(double);
    }
}

static void store(long double value, enum dtype dtype, void *values, int64_t i)
{
    switch (dtype) {
    case DTYPE_FLOAT32:
        STORE(float);
        break;
    case DTYPE_INT8:
        STORE(int8_t);
        break;
    case DTYPE_INT16:
        STORE(int16_t);
        break;
    case DTYPE_INT32:
        STORE(int32_t);
        break;
    case DTYPE_INT64:
        STORE(int64_t);
        break;
    default:
        STORE(double);
    }
}

static bool fits(long double value, enum dtype dtype)
{
    if (!dtype_is_integer(dtype))
        return dtype != DTYPE_FLOAT32 || !isfinite(value) || fabsl(value) <= FLT_MAX;
    long double limit = (long double)(UINT64_C(1) << (8 * dtype_bytes(dtype) - 1));
    return value >= -limit && value < limit;
}

int convert_values(const struct variable_info *info, const void *stored, int64_t count,
                   enum dtype dtype, void *values, struct problem *problem)
{
    int64_t from = dtype_is_complex(info->dtype) ? 2 : 1, to = dtype_is_complex(dtype) ? 2 : 1;
    if (from > to)
        return FAIL(problem, "complex values do not fit %s: set dtype: %s", dtype_names[dtype],
                    dtype_names[info->dtype]);
    enum dtype part = dtype_part(dtype);
    bool rounds = dtype_is_integer(dtype);
    for (int64_t i = 0; i < count * from; i++) {
        long double value = load(info, stored, i), wanted = rounds ? rintl(value) : value;
        if (!fits(wanted, part))
            return FAIL(problem, "the value %.10Lg does not fit %s: set dtype: %s", value,
                        dtype_names[dtype], dtype_names[info->dtype]);
        store(wanted, part, values, to > from ? 2 * i : i);
        if (to > from)
            store(0, part, values, 2 * i + 1);
    }
    return 0;
}

/* Values that are to be converted are held in pieces of at most this size. */
#define PIECE_BYTES (64 * MIB)

struct open_variable {
    struct local_file file;
    struct variable_info info;
    enum dtype dtype;
};

static int read_converted(struct open_variable *reading, const struct box *box, char *values,
                          struct problem *problem)
{
    int64_t width = dtype_bytes(reading->info.dtype);
    struct shape ones = shape_of_ones(box->shape.dims);
    struct tiling pieces = tiling_in_runs(&box->shape, &ones, PIECE_BYTES / width);
    char *stored;
    if (buffer_allocate(shape_elements(&pieces.tile) * width, &stored, problem))
        return -1;
    int result = 0;
    for (int64_t i = 0; result == 0 && i < tiling_count(&pieces); i++) {
        struct box local = tiling_tile(&pieces, i), piece = box_absolute(&local, box);
        if (reading->file.reader->read(&reading->file, &reading->info, &piece, stored, problem) ||
            convert_values(&reading->info, stored, box_elements(&piece), reading->dtype, values,
                           problem))
            result = -1;
        values += box_elements(&piece) * dtype_bytes(reading->dtype);
    }
    free(stored);
    return result;
}

int variable_check_filter(const struct variable_info *info, struct problem *problem)
{
    if (!info->missing_filter)
        return 0;
    return FAIL_AS(problem, STATUS_SKIPPED,
                   "HDF5 cannot decode filter %u: put its plugin on HDF5_PLUGIN_PATH",
                   info->missing_filter);
}

/* The description may be another process's, and older than the file. */
static int check_readable(struct open_variable *reading, const struct variable_info *described,
                          const struct box *box, struct problem *problem)
{
    struct variable_info *info = &reading->info;
    memcpy(info->name, described->name, sizeof info->name);
    if (reading->file.reader->describe(&reading->file, info, problem))
        return -1;
    if (variable_check_filter(info, problem))
        return -1;
    if (info->dtype != described->dtype || info->is_text || info->shape.dims != box->shape.dims)
        return FAIL(problem, "it has changed since it was described");
    struct box whole = box_whole(&info->shape), inside = box_intersect(box, &whole);
    if (box_elements(&inside) != box_elements(box))
        return FAIL(problem, "its shape is %s, and the part to be read lies outside",
                    shape_format(&info->shape).text);
    return 0;
}

static int read_variable(struct open_variable *reading, const struct variable_info *described,
                         const struct box *box, void *values, struct problem *problem)
{
    if (check_readable(reading, described, box, problem))
        return -1;
    if (box_elements(box) == 0)
        return 0;
    if (reading->dtype != reading->info.dtype)
        return read_converted(reading, box, values, problem);
    return reading->file.reader->read(&reading->file, &reading->info, box, values, problem);
}

int datafile_read(const char *path, const struct variable_info *info, const struct box *box,
                  enum dtype dtype, void *values, struct problem *problem)
{
    struct open_variable reading = {.info.filter = "none", .dtype = dtype};
    struct problem cause = {0};
    if (local_file_open(path, &reading.file, &cause) == 0 &&
        read_variable(&reading, info, box, values, &cause))
        problem_prefix(&cause, "variable '%.200s': ", info->name);
    local_file_close(&reading.file);
    return cause.status == STATUS_OK ? 0
                                     : FAIL_AS(problem, cause.status, "%s: %s", path, cause.text);
}
