#ifndef KERNELS_DATAFILE_CONVERT_H
#define KERNELS_DATAFILE_CONVERT_H

#include "kernels/datafile/datafile.h"

/* From the variable's type, rounding to the nearest. Fails at a value that `dtype` cannot hold. */
int convert_values(const struct variable_info *info, const void *stored, int64_t count,
                   enum dtype dtype, void *values, struct problem *problem);

#endif
