/* What the hdf5 and netcdf APIs share, since both write HDF5 files. Only in builds with HDF5. */
#ifndef KERNELS_API_HDF5_COMMON_H
#define KERNELS_API_HDF5_COMMON_H

#include "kernels/api/api.h"
#include "kernels/hdf5/hdf5_call.h"

struct filter_stage hdf5_filter_stage(const struct stored_array *array);

static inline const char *compound_name(enum dtype dtype)
{
    return dtype == DTYPE_COMPLEX128 ? "complex" : dtype_names[dtype];
}

/* The slots of a chunk cache of the case's `chunk_cache` bytes. */
size_t hdf5_cache_slots(const struct stored_array *array);

/* Sets file->no_collective_cause from the transfer list of a call that has just returned. */
int hdf5_note_io_mode(struct array_file *file, hid_t transfer);

/* The same for a library that hides its transfer list: put these two around its call. */
void hdf5_catch_transfer(void);
int hdf5_note_caught_io_mode(struct array_file *file);

int hdf5_prepare(const struct spec *spec, struct problem *problem);
/* Changes a variable's name into the one that the file has. NULL if they are the same. */
typedef int respell_name(char *name, struct problem *problem);
int hdf5_inspect(const struct array_file *file, respell_name *respell,
                 struct storage_report *report);
int64_t hdf5_open_handles(void);

#endif
