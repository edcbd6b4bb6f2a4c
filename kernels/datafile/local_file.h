/* An open file of the user, and the reader of its format. Messages leave out the names of the file
 * and the variable: the caller adds them. */
#ifndef KERNELS_DATAFILE_LOCAL_FILE_H
#define KERNELS_DATAFILE_LOCAL_FILE_H

#include "kernels/datafile/datafile.h"

/* A regular file, open for reading. */
struct local_file {
    char *path; /* absolute, so that no library takes it for a URL */
    int fd;
    int64_t bytes;
    const struct file_reader *reader;
    void *state; /* the reader's own */
};

struct file_reader {
    int (*open)(struct local_file *file, struct problem *problem);
    /* Also after a failed `open`. */
    void (*close)(struct local_file *file);
    /* Adds the names of all variables, usable or not. */
    int (*list)(struct local_file *file, struct strings *names, struct problem *problem);
    /* Returns a variable's name as `list` gives it, or NULL. The caller frees it. */
    char *(*find)(struct local_file *file, const char *variable);
    /* Fills in the rest from `info->name`. Fails for a type that has no dtype. */
    int (*describe)(struct local_file *file, struct variable_info *info, struct problem *problem);
    /* Sets `info->stored_share`. Apart from `describe`, because it may walk a whole index. */
    int (*measure)(struct local_file *file, struct variable_info *info, struct problem *problem);
    /* In the variable's own type, and in native byte order. */
    int (*read)(struct local_file *file, const struct variable_info *info, const struct box *box,
                void *values, struct problem *problem);
    /* An attribute of the file that lists sizes. The cause reads on from the attribute's name. */
    int (*read_shape)(struct local_file *file, const char *attribute, struct shape *shape,
                      struct problem *problem);
    /* Makes the format FORMAT_NETCDF4, or names the obstacle. It closes the file, which netCDF-C
     * opens in another way. NULL for a format that netCDF-4 never reads. */
    int (*try_netcdf)(struct local_file *file, struct variable_info *info, struct problem *problem);
};

extern const struct file_reader classic_reader, hdf5_reader;
/* Adds the stored bytes of a listed variable's attribute, if it has one of a few numbers. */
int classic_read_attribute(struct local_file *file, const char *variable, const char *attribute,
                           struct text *stored, struct problem *problem);

/* Picks the reader by the file's first bytes, and opens it. Close the file even after a failure. */
int local_file_open(const char *path, struct local_file *file, struct problem *problem);
/* The same, but a file of no known format is opened too, and has no reader. */
int local_file_open_any(const char *path, struct local_file *file, struct problem *problem);
void local_file_close(struct local_file *file);
int local_file_read(const struct local_file *file, int64_t offset, int64_t bytes, void *buffer,
                    struct problem *problem);
/* How many of these bytes lie in no hole. All, where the file system does not tell. */
int64_t local_file_stored(const struct local_file *file, int64_t offset, int64_t bytes);

static inline int check_dimensions(int64_t dims, struct problem *problem)
{
    if (dims > MAX_DIMS)
        return FAIL(problem, "it has %lld dimensions, and the most is %d", (long long)dims,
                    MAX_DIMS);
    return 0;
}

static inline int reject_sizes(struct problem *problem)
{
    return FAIL(problem, "must hold 1 to %d integers", MAX_DIMS);
}

#endif
