/* Element types. */
#ifndef KERNELS_MODEL_DTYPE_H
#define KERNELS_MODEL_DTYPE_H

#include "kernels/base/units.h"

enum dtype {
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
    DTYPE_INT8,
    DTYPE_INT16,
    DTYPE_INT32,
    DTYPE_INT64,
    DTYPE_COMPLEX128, /* a compound of the doubles "r" and "i" */
    DTYPE_COMPLEX64,  /* and of two floats */
    DTYPE_COUNT,
};

/* In the order of the enum, then NULL. */
extern const char *const dtype_names[];

int64_t dtype_bytes(enum dtype dtype);
bool dtype_is_integer(enum dtype dtype);
bool dtype_is_complex(enum dtype dtype);
/* The type of a complex number's two parts; any other type itself. */
enum dtype dtype_part(enum dtype dtype);
struct label dtype_format(enum dtype dtype, const void *element);

#endif
