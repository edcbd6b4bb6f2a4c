/* What one open HDF5 dataset holds. */
#ifndef KERNELS_DATAFILE_HDF5_DATASET_H
#define KERNELS_DATAFILE_HDF5_DATASET_H

#include "kernels/datafile/local_file.h"

#include <hdf5.h>

int hdf5_dataset_describe(hid_t dataset, struct variable_info *info, struct problem *problem);
/* Sets `info->stored_share` of a dataset that has been described. */
int hdf5_dataset_measure(const struct local_file *file, hid_t dataset, struct variable_info *info,
                         struct problem *problem);
/* The same for a virtual dataset. Fails when none of its sources is there. */
int hdf5_virtual_measure(hid_t dataset, hid_t creation, struct variable_info *info,
                         struct problem *problem);
int hdf5_dataset_read(hid_t dataset, const struct box *box, void *values, struct problem *problem);

/* Fails with `what` and the innermost cause of the HDF5 call that has just failed. */
int fail_with_hdf5_cause(const char *what, struct problem *problem);
/* Closes a dataset, a type, a space or a property list, and passes on `result`. */
int release_id(hid_t id, int result, struct problem *problem);

#endif
