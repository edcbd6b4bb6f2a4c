#include "kernels/model/dtype.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *const dtype_names[] = {"float32", "float64",    "int8",      "int16", "int32",
                                   "int64",   "complex128", "complex64", NULL};

int64_t dtype_bytes(enum dtype dtype)
{
    static const int64_t bytes[] = {4, 8, 1, 2, 4, 8, 16, 8};
    return bytes[dtype];
}

bool dtype_is_integer(enum dtype dtype)
{
    return dtype >= DTYPE_INT8 && dtype <= DTYPE_INT64;
}

bool dtype_is_complex(enum dtype dtype)
{
    return dtype_part(dtype) != dtype;
}

enum dtype dtype_part(enum dtype dtype)
{
    if (dtype == DTYPE_COMPLEX64)
        return DTYPE_FLOAT32;
    return dtype == DTYPE_COMPLEX128 ? DTYPE_FLOAT64 : dtype;
}

struct label dtype_format(enum dtype dtype, const void *element)
{
    union {
        float f32[2];
        double f64[2];
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
    } value = {.f64 = {0, 0}};
    memcpy(&value, element, (size_t)dtype_bytes(dtype));
    struct label label;
    if (dtype == DTYPE_FLOAT32)
        snprintf(label.text, sizeof label.text, "%.9g", (double)value.f32[0]);
    else if (dtype == DTYPE_FLOAT64)
        snprintf(label.text, sizeof label.text, "%.17g", value.f64[0]);
    else if (dtype == DTYPE_COMPLEX128)
        snprintf(label.text, sizeof label.text, "%.15g%+.15gi", value.f64[0], value.f64[1]);
    else if (dtype == DTYPE_COMPLEX64)
        snprintf(label.text, sizeof label.text, "%.9g%+.9gi", (double)value.f32[0],
                 (double)value.f32[1]);
    else if (dtype == DTYPE_INT64)
        snprintf(label.text, sizeof label.text, "%" PRId64, value.i64);
    else if (dtype == DTYPE_INT32)
        snprintf(label.text, sizeof label.text, "%" PRId32, value.i32);
    else
        snprintf(label.text, sizeof label.text, "%d", dtype == DTYPE_INT16 ? value.i16 : value.i8);
    return label;
}
