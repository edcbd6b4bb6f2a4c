/* Conversion between element types, for a `memory_dtype` that differs from the file's. */
#ifndef KERNELS_MODEL_CONVERT_H
#define KERNELS_MODEL_CONVERT_H

#include "kernels/model/dtype.h"

/* The widest type whose values both hold exactly. Complex types go only with themselves. */
enum dtype dtype_common(enum dtype a, enum dtype b);

/* A float that does not fit an integer type becomes 0. */
void dtype_convert(enum dtype from, const void *source, enum dtype to, void *destination,
                   int64_t count);

#endif
