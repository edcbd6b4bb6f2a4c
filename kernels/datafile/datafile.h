/* Looks into a user's netCDF or HDF5 file: serially, without MPI, and only ever read-only. */
#ifndef KERNELS_DATAFILE_DATAFILE_H
#define KERNELS_DATAFILE_DATAFILE_H

#include "kernels/base/checked.h"
#include "kernels/codec/filter.h"
#include "kernels/model/box.h"
#include "kernels/model/dtype.h"

/* Bits, so that an API can list those that it opens. */
enum file_format {
    FORMAT_CLASSIC = 1, /* CDF-1, CDF-2 and CDF-5 */
    FORMAT_NETCDF4 = 2, /* also an HDF5 file whose variable netCDF-C can read */
    FORMAT_HDF5 = 4,
};

struct variable_info {
    char name[1024];           /* with its groups: "ocean/temp" */
    char hdf5_name[1024 + 16]; /* differs where netCDF-4 stores it under another */
    enum file_format format;
    struct shape shape;        /* an unlimited dimension counts with its present length */
    struct shape netcdf_shape; /* netCDF-C pads it to its dimensions; no axes when not asked */
    bool unlimited;            /* the first dimension */
    enum dtype dtype;          /* an unsigned type counts as the signed one of its size */
    struct shape chunk;        /* no dimensions when contiguous */
    char filter[256];          /* as a value of the `filter` parameter */
    enum shuffle shuffle;
    double stored_share; /* of its values; the others were never written, and take no space */
    int64_t attributes;  /* without those that netCDF-4 keeps for itself */
    bool is_scalar;      /* it then has the shape 1 */
    bool is_text;        /* it then counts as int8, with an axis for the characters of a string */
    bool is_unsigned, is_virtual;
    bool made_by_netcdf;       /* not merely readable by it */
    char unmirrored[256];      /* what the fields above leave out: "fletcher32, zlib level 0" */
    char netcdf_obstacle[256]; /* why the format is FORMAT_HDF5, and not FORMAT_NETCDF4 */
    char passed_over[256];   /* a larger variable that was not chosen, for its data is not there */
    unsigned missing_filter; /* the id of one that this process cannot decode, or 0 */
};

static inline int64_t variable_bytes(const struct variable_info *info)
{
    return size_mul(shape_elements(&info->shape), dtype_bytes(info->dtype));
}

/* Whether enough of the variable was never written to distort a measurement. */
static inline bool variable_has_holes(const struct variable_info *info)
{
    return info->stored_share < 0.9;
}

/* STATUS_SKIPPED when this process cannot decode the variable. */
int variable_check_filter(const struct variable_info *info, struct problem *problem);

/* Splits "FILE:VARIABLE" at the last colon. The caller frees both parts. */
int datafile_split(const char *reference, char **path, char **variable, struct problem *problem);

/* Describes a variable, or the usable one with the most data when `variable` is NULL.
 * STATUS_SKIPPED when this build lacks the library for the file. */
int datafile_describe(const char *path, const char *variable, struct variable_info *info,
                      struct problem *problem);

/* All of a file. Scalars, text and variables that await their first record count as usable. */
struct file_survey {
    const struct variable_info *variables; /* their format is never FORMAT_NETCDF4 */
    size_t count;
    struct strings left_out; /* for each of the others, its name and the cause; the caller's */
};

int datafile_survey(const char *path, struct file_survey *survey, struct problem *problem);

/* Reads `box` in native byte order. Values keep their bits when `dtype` is the variable's own;
 * otherwise they are converted, and one that does not fit is an error. */
int datafile_read(const char *path, const struct variable_info *info, const struct box *box,
                  enum dtype dtype, void *values, struct problem *problem);

/* From the variable's type, rounding to the nearest. Fails at a value that `dtype` cannot hold. */
int convert_values(const struct variable_info *info, const void *stored, int64_t count,
                   enum dtype dtype, void *values, struct problem *problem);

#endif
