#include "kernels/model/convert.h"

#include <string.h>

/* The widest integer type that a type holds exactly. */
static enum dtype integers_in(enum dtype dtype)
{
    if (dtype_is_integer(dtype))
        return dtype;
    return dtype == DTYPE_FLOAT32 ? DTYPE_INT16 : DTYPE_INT32;
}

enum dtype dtype_common(enum dtype a, enum dtype b)
{
    if (dtype_is_integer(a) != dtype_is_integer(b)) {
        a = integers_in(a);
        b = integers_in(b);
    }
    return dtype_bytes(a) < dtype_bytes(b) ? a : b;
}

static inline int64_t whole(double value)
{
    return value > -0x1p63 && value < 0x1p63 ? (int64_t)value : 0;
}

/* One loop for each pair of types. */
#define CONVERT_EACH(in, out, through)  \
    for (int64_t i = 0; i < count; i++) \
        ((out *)destination)[i] = (out)through(((const in *)source)[i]);

#define CONVERT_FROM(in, to_integer)          \
    if (to == DTYPE_FLOAT32) {                \
        CONVERT_EACH(in, float, +)            \
    } else if (to == DTYPE_FLOAT64) {         \
        CONVERT_EACH(in, double, +)           \
    } else if (to == DTYPE_INT8) {            \
        CONVERT_EACH(in, int8_t, to_integer)  \
    } else if (to == DTYPE_INT16) {           \
        CONVERT_EACH(in, int16_t, to_integer) \
    } else if (to == DTYPE_INT32) {           \
        CONVERT_EACH(in, int32_t, to_integer) \
    } else {                                  \
        CONVERT_EACH(in, int64_t, to_integer) \
    }

void dtype_convert(enum dtype from, const void *source, enum dtype to, void *destination,
                   int64_t count)
{
    if (from == to) {
        memcpy(destination, source, (size_t)(count * dtype_bytes(to)));
    } else if (from == DTYPE_FLOAT32) {
        CONVERT_FROM(float, whole)
    } else if (from == DTYPE_FLOAT64) {
        CONVERT_FROM(double, whole)
    } else if (from == DTYPE_INT8) {
        CONVERT_FROM(int8_t, +)
    } else if (from == DTYPE_INT16) {
        CONVERT_FROM(int16_t, +)
    } else if (from == DTYPE_INT32) {
        CONVERT_FROM(int32_t, +)
    } else {
        CONVERT_FROM(int64_t, +)
    }
}
