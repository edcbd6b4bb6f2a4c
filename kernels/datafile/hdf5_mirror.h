/* The `filter` and `shuffle` nearest to a dataset's pipeline, and where they depart from it. */
#ifndef KERNELS_DATAFILE_HDF5_MIRROR_H
#define KERNELS_DATAFILE_HDF5_MIRROR_H

#include "kernels/datafile/datafile.h"

/* Takes the pipeline's stages in their order. */
void mirror_stage(const struct filter_stage *stage, struct variable_info *info);

/* Adds to `info->unmirrored`. */
void note_unmirrored(struct variable_info *info, const char *format, ...) PRINTF_LIKE(2);

#endif
