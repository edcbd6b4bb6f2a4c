/* netCDF's lossy quantization, and the error that it may cause. */
#ifndef KERNELS_MODEL_QUANTIZE_H
#define KERNELS_MODEL_QUANTIZE_H

#include "kernels/base/text.h"
#include "kernels/model/dtype.h"

struct quantize {
    enum { QUANTIZE_NONE, QUANTIZE_BITGROOM, QUANTIZE_GRANULARBR, QUANTIZE_BITROUND } method;
    int kept; /* decimal digits; bits for bitround */
};

int quantize_parse(const char *text, struct quantize *quantize, struct text *canonical,
                   struct problem *problem);
/* STATUS_IMPOSSIBLE unless the type is a float with that many digits. */
int quantize_check(const struct quantize *quantize, enum dtype dtype, struct problem *problem);
/* The largest relative error; 0 without quantization. */
double quantize_tolerance(const struct quantize *quantize);
/* Compares two float32 or float64 elements. */
bool quantize_accepts(double tolerance, enum dtype dtype, const void *expected, const void *found);

#endif
