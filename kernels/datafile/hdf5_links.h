/* netCDF-C follows every link, into other files and round a cycle of groups without end. */
#ifndef KERNELS_DATAFILE_HDF5_LINKS_H
#define KERNELS_DATAFILE_HDF5_LINKS_H

#include "kernels/base/problem.h"

#include <hdf5.h>

/* Takes the same walk, and fails if a link leads nowhere or the walk does not end. */
int links_check_finite(hid_t file, struct problem *problem);

#endif
