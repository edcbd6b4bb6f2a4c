#include "kernels/datafile/convert.h"

#include <float.h>
#include <math.h>

/* long double is the one type that holds every 64-bit integer and every double. */
#define LOAD(type) ((long double)((const type *)stored)[i])
#define STORE(type) (((type *)values)[i] = (type)value)

static long double load(const struct variable_info *info, const void *stored, int64_t i)
{
    switch (info->dtype) {
    case DTYPE_FLOAT32:
        return LOAD(float);
    case DTYPE_INT8:
        return info->is_unsigned ? LOAD(uint8_t) : LOAD(int8_t);
    case DTYPE_INT16:
        return info->is_unsigned ? LOAD(uint16_t) : LOAD(int16_t);
    case DTYPE_INT32:
        return info->is_unsigned ? LOAD(uint32_t) : LOAD(int32_t);
    case DTYPE_INT64:
        return info->is_unsigned ? LOAD(uint64_t) : LOAD(int64_t);
    default:
        return LOAD(double);
    }
}

static void store(long double value, enum dtype dtype, void *values, int64_t i)
{
    switch (dtype) {
    case DTYPE_FLOAT32:
        STORE(float);
        break;
    case DTYPE_FLOAT64:
        STORE(double);
        break;
    case DTYPE_INT8:
        STORE(int8_t);
        break;
    case DTYPE_INT16:
        STORE(int16_t);
        break;
    case DTYPE_INT32:
        STORE(int32_t);
        break;
    case DTYPE_INT64:
        STORE(int64_t);
        break;
    case DTYPE_COMPLEX128:
        ((double *)values)[2 * i] = (double)value;
        ((double *)values)[2 * i + 1] = 0;
        break;
    }
}

static bool fits(long double value, enum dtype dtype)
{
    if (!dtype_is_integer(dtype))
        return dtype != DTYPE_FLOAT32 || !isfinite(value) || fabsl(value) <= FLT_MAX;
    long double limit = (long double)(UINT64_C(1) << (8 * dtype_bytes(dtype) - 1));
    return value >= -limit && value < limit;
}

int convert_values(const struct variable_info *info, const void *stored, int64_t count,
                   enum dtype dtype, void *values, struct problem *problem)
{
    if (info->dtype == DTYPE_COMPLEX128)
        return FAIL(problem, "complex values do not fit %s: set dtype: complex128",
                    dtype_names[dtype]);
    bool rounds = dtype_is_integer(dtype);
    for (int64_t i = 0; i < count; i++) {
        long double value = load(info, stored, i), wanted = rounds ? rintl(value) : value;
        if (!fits(wanted, dtype))
            return FAIL(problem, "the value %.10Lg does not fit %s: set dtype: %s", value,
                        dtype_names[dtype], dtype_names[info->dtype]);
        store(wanted, dtype, values, i);
    }
    return 0;
}
