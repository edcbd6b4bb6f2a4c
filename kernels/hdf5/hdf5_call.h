/* What all users of HDF5 share: its errors as problems, and opening a file without MPI.
 * Only in builds with HDF5. */
#ifndef KERNELS_HDF5_HDF5_CALL_H
#define KERNELS_HDF5_HDF5_CALL_H

#include "kernels/base/problem.h"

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

/* netCDF says no more than "HDF error". After hdf5_remember_errors, the first one since
 * hdf5_forget_error is kept. */
int hdf5_remember_errors(struct problem *problem);
const char *hdf5_first_error(void);
void hdf5_forget_error(void);

/* Sets up a file access list for reading without MPI. */
int hdf5_serial_access(hid_t access, struct problem *problem);

#endif
