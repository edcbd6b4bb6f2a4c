#include "kernels/model/quantize.h"

#include "kernels/base/choice.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const char *const methods[] = {"none", "bitgroom", "granularbr", "bitround", NULL};

int quantize_parse(const char *text, struct quantize *quantize, struct text *canonical,
                   struct problem *problem)
{
    struct strings parts = {0};
    strings_split(&parts, text, ':');
    int method = choose("method", trim(parts.items[0]), methods, problem);
    int64_t kept = 0;
    int result = method < 0 ? -1 : 0;
    if (result == 0 && parts.count != (method ? 2U : 1U))
        result = FAIL(problem,
                      "'%s' is not none, bitgroom:DIGITS, granularbr:DIGITS or "
                      "bitround:BITS",
                      text);
    if (result == 0 && method)
        result =
            parse_count(parts.items[1], 1, method == QUANTIZE_BITROUND ? 52 : 15, &kept, problem);
    strings_free(&parts);
    if (result)
        return -1;
    *quantize = (struct quantize){method, (int)kept};
    text_add(canonical, methods[method]);
    if (method)
        text_printf(canonical, ":%d", quantize->kept);
    return 0;
}

int quantize_check(const struct quantize *quantize, enum dtype dtype, struct problem *problem)
{
    if (!quantize->method || dtype == DTYPE_FLOAT64)
        return 0;
    if (dtype != DTYPE_FLOAT32)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "only float32 and float64 can be quantized");
    int most = quantize->method == QUANTIZE_BITROUND ? 23 : 7;
    if (quantize->kept > most)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%s keeps at most %d of a float32's digits",
                       methods[quantize->method], most);
    return 0;
}

double quantize_tolerance(const struct quantize *quantize)
{
    switch (quantize->method) {
    case QUANTIZE_BITGROOM:
        return 0.5 * pow(10, -quantize->kept);
    case QUANTIZE_GRANULARBR: /* half a unit of the last digit, of a value that starts with 1 */
        return 0.5 * pow(10, 1 - quantize->kept);
    case QUANTIZE_BITROUND:
        return ldexp(0.5, -quantize->kept);
    default:
        return 0;
    }
}

static double load(enum dtype dtype, const void *element)
{
    float narrow;
    double wide;
    if (dtype == DTYPE_FLOAT64) {
        memcpy(&wide, element, sizeof wide);
        return wide;
    }
    memcpy(&narrow, element, sizeof narrow);
    return narrow;
}

bool quantize_accepts(double tolerance, enum dtype dtype, const void *expected, const void *found)
{
    double exact = load(dtype, expected), rounded = load(dtype, found);
    if (isnan(exact))
        return isnan(rounded);
    bool wide = dtype == DTYPE_FLOAT64;
    /* Rounding up the largest values gives infinity. */
    if (isinf(rounded))
        return signbit(rounded) == signbit(exact) &&
               fabs(exact) >= (wide ? DBL_MAX : FLT_MAX) / (1 + tolerance);
    /* A subnormal value is cut at the bit where one of the lowest normal exponent would be, and
     * those reach twice the smallest normal value. */
    double least_normal = wide ? DBL_MIN : FLT_MIN;
    double scale = fabs(exact) < least_normal ? 2 * least_normal : fabs(exact);
    return fabs(rounded - exact) <= tolerance * scale;
}
