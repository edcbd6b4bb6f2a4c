/* Whether HDF5 did a collective call independently, and why. Only in builds with HDF5. */
#ifndef KERNELS_API_HDF5_FALLBACK_H
#define KERNELS_API_HDF5_FALLBACK_H

#include "kernels/api/api.h"

#include <hdf5.h>

/* Sets file->fallback from the transfer list of a call that has just returned. */
int hdf5_note_fallback(struct array_file *file, hid_t transfer);

/* The same for a library that hides its transfer list: put these two around its call. */
void hdf5_catch_transfer(void);
int hdf5_note_caught_fallback(struct array_file *file);

#endif
