/* What the hdf5 and netcdf APIs share, since both write HDF5 files. Only in builds with HDF5. */
#ifndef KERNELS_API_HDF5_COMMON_H
#define KERNELS_API_HDF5_COMMON_H

#include "kernels/api/api.h"

#include <hdf5.h>

/* Describes the innermost error on HDF5's stack, and prints the whole stack into the log. */
void hdf5_describe(struct problem *problem, const char *call);

/* Returns -1 from the calling function when the call, which may be an assignment, fails. */
#define H5_TRY(problem, call)              \
    do {                                   \
        if ((call) < 0) {                  \
            hdf5_describe(problem, #call); \
            return -1;                     \
        }                                  \
    } while (0)

/* netCDF says no more than "HDF error", so the first one since hdf5_forget_error is kept. */
const char *hdf5_first_error(void);
void hdf5_forget_error(void);

struct hdf5_extent {
    int dims;
    hsize_t size[MAX_DIMS + 1];
};

struct hdf5_extent hdf5_extent(const struct array_file *file, int64_t record_axis,
                               const int64_t *axes);
struct filter_stage hdf5_filter_stage(const struct array_file *file);
/* A file access list for reading without MPI. */
int hdf5_serial_access(hid_t access, struct problem *problem);

int hdf5_prepare(const struct spec *spec, struct problem *problem);
int hdf5_inspect(const struct array_file *file, struct storage_report *report);
int64_t hdf5_open_handles(void);

#endif
