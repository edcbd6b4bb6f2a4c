/* Arithmetic on sizes, which are non-negative int64_t. */
#ifndef KERNELS_BASE_CHECKED_H
#define KERNELS_BASE_CHECKED_H

#include <stdint.h>

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Overflow sticks at this value, so one test after a chain of operations is enough. */
#define SIZE_OVERFLOW INT64_MAX

static inline int64_t size_mul(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_OVERFLOW : product;
}

static inline int64_t size_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_OVERFLOW : sum;
}

static inline int64_t size_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t size_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return size_mul(divide_up(a, multiple), multiple);
}

#endif
