#include "bench/verdict/plan/size_model.h"

#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SAME_SIZE_WITHIN 0.01
#define LEAST_DOUBT_PER_DOUBLING 0.03
#define MOST_DOUBT_PER_DOUBLING 0.1
/* Noise can hide the cost of a byte at small sizes, but it is never nothing. */
#define MOST_FIXED_SHARE 0.9
/* A short run usually misses the rare stalls, so the upper end of a mean gets a smaller error rate.
 */
enum { STALL_CAUTION = 3 };

/* The two measured sizes around a size; both are the nearest one outside the measured range. */
struct bracket {
    size_t below, above;
    double weight; /* of `above` */
};

static struct bracket find_bracket(const struct size_point *points, size_t count, double bytes)
{
    size_t above = 0;
    while (above + 1 < count && points[above].bytes * (1 + SAME_SIZE_WITHIN) < bytes)
        above++;
    if (!above || bytes >= points[above].bytes * (1 - SAME_SIZE_WITHIN))
        return (struct bracket){above, above, 0};
    double low = points[above - 1].bytes;
    return (struct bracket){above - 1, above, (bytes - low) / (points[above].bytes - low)};
}

/* In log time; 0 where there are too few rounds to know. */
static double sampling_doubt(const struct size_point *point, int caution)
{
    if (!estimate_has_interval(&point->time))
        return 0;
    return student_critical(ERROR_RATE / 2 / caution, point->time.rounds - 1) *
           point->time.mean_error;
}

/* A straight line through all sizes, at one of them. */
struct line {
    double time_s;
    double fixed_share; /* of that time, which does not grow with the bytes */
};

/* Fits time = fixed + slope * bytes by least relative squares, trusting the sizes near `anchor`
 * most. Neither term may be negative. */
static struct line fit_line(const struct size_point *points, size_t count, size_t anchor)
{
    double sw = 0, sx = 0, sy = 0, sxx = 0, sxy = 0, anchor_s = points[anchor].time.mean_s;
    if (count < 2)
        return (struct line){anchor_s, 0};
    for (size_t i = 0; i < count; i++) {
        double x = points[i].bytes / points[anchor].bytes;
        double y = points[i].time.mean_s / anchor_s;
        double weight = fmin(x, 1 / x) / (y * y);
        sw += weight;
        sx += weight * x;
        sy += weight * y;
        sxx += weight * x * x;
        sxy += weight * x * y;
    }
    double slope = (sw * sxy - sx * sy) / (sw * sxx - sx * sx), fixed = (sy - slope * sx) / sw;
    if (fixed <= 0)
        return (struct line){anchor_s * sxy / sxx, 0};
    if (slope <= 0)
        return (struct line){anchor_s * sy / sw, 1};
    return (struct line){anchor_s * (fixed + slope), fixed / (fixed + slope)};
}

static double model_time(const struct size_point *points, size_t count, double bytes)
{
    struct bracket bracket = find_bracket(points, count, bytes);
    const struct size_point *below = &points[bracket.below], *above = &points[bracket.above];
    double measured_s = below->time.mean_s, growth = bytes / below->bytes;
    if (below != above)
        return measured_s + bracket.weight * (above->time.mean_s - measured_s);
    struct line line = fit_line(points, count, bracket.below);
    if (growth <= 1)
        return measured_s * (line.fixed_share + (1 - line.fixed_share) * growth);
    /* One stall at the largest size must not be multiplied, so the further bytes cost what all
     * sizes say. A departure from the line that noise cannot explain is a cliff, and goes on. */
    bool cliff = fabs(log(measured_s / line.time_s)) > sampling_doubt(below, 1);
    return measured_s + (cliff ? measured_s : line.time_s) *
                            (1 - fmin(line.fixed_share, MOST_FIXED_SHARE)) * (growth - 1);
}

/* What the other sizes predict for one, over what was measured there. */
static double held_out_ratio(const struct size_point *points, size_t count, size_t held)
{
    if (count < 2)
        return NAN;
    struct size_point *rest = xcalloc(count, sizeof *rest);
    memcpy(rest, points, held * sizeof *rest);
    memcpy(rest + held, points + held + 1, (count - held - 1) * sizeof *rest);
    double predicted = model_time(rest, count - 1, points[held].bytes);
    free(rest);
    return predicted / points[held].time.mean_s;
}

static double mean_held_out_error(const struct size_point *points, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fabs(held_out_ratio(points, count, i) - 1);
    return sum / (double)count;
}

static double doubt(const struct size_point *points, size_t count, struct bracket bracket,
                    enum basis basis, int caution)
{
    double sampling = fmax(sampling_doubt(&points[bracket.below], caution),
                           sampling_doubt(&points[bracket.above], caution));
    if (basis == BASIS_MEASURED || count < 2)
        return sampling;
    return hypot(sampling, fmax(fabs(log(held_out_ratio(points, count, bracket.below))),
                                fabs(log(held_out_ratio(points, count, bracket.above)))));
}

/* Beyond the measured sizes, the fit may be wrong about the fixed cost and about the slope.
 * Each doubling adds the doubt that the last measured one had, if three sizes show a line. */
static void widen_beyond(const struct size_point *anchor, double bytes, size_t count,
                         struct prediction *prediction)
{
    double growth = bytes / anchor->bytes;
    double proportional = anchor->time.mean_s * growth / prediction->time_s;
    double step =
        count < 3 || prediction->few_rounds
            ? MOST_DOUBT_PER_DOUBLING
            : fmin(fmax(prediction->doubt, LEAST_DOUBT_PER_DOUBLING), MOST_DOUBT_PER_DOUBLING);
    double slack = pow(1 + step, fabs(log2(growth)));
    prediction->low_s *= fmin(1, proportional) / slack;
    prediction->high_s *= fmax(1, proportional) * slack;
    if (count == 1 && growth < 1)
        prediction->high_s = fmax(prediction->high_s, anchor->time.worst_s);
}

struct prediction predict_at_size(const struct size_point *points, size_t count, double bytes,
                                  int picks)
{
    struct bracket bracket = find_bracket(points, count, bytes);
    const struct size_point *below = &points[bracket.below], *above = &points[bracket.above];
    bool measured = fabs(bytes / below->bytes - 1) <= SAME_SIZE_WITHIN;
    enum basis basis = below != above ? BASIS_INTERPOLATED
                       : measured     ? BASIS_MEASURED
                                      : BASIS_EXTRAPOLATED;
    double time_s = model_time(points, count, bytes);
    struct prediction prediction = {
        .basis = basis,
        .time_s = time_s,
        .worst_s = time_s * fmax(below->time.worst_s / below->time.mean_s,
                                 above->time.worst_s / above->time.mean_s),
        .low_s = time_s / exp(doubt(points, count, bracket, basis, 1)),
        .high_s = time_s * exp(doubt(points, count, bracket, basis, picks * STALL_CAUTION)),
        .model_error = mean_held_out_error(points, count),
        .doubt = doubt(points, count, bracket, basis, 1),
        .few_rounds = !estimate_has_interval(&below->time) || !estimate_has_interval(&above->time),
    };
    if (basis == BASIS_EXTRAPOLATED)
        widen_beyond(below, bytes, count, &prediction);
    else if (prediction.few_rounds)
        prediction.low_s = prediction.high_s = NAN;
    return prediction;
}

struct prediction predict_between(const struct prediction *near, const struct prediction *far,
                                  double share)
{
    struct prediction prediction = *near;
    double factor = pow(far->time_s / near->time_s, share);
    prediction.time_s *= factor;
    prediction.worst_s *= factor;
    prediction.low_s = far->low_s < near->low_s ? far->low_s : near->low_s;
    prediction.high_s = far->high_s > near->high_s ? far->high_s : near->high_s;
    prediction.basis = near->basis == BASIS_MEASURED ? BASIS_INTERPOLATED : near->basis;
    return prediction;
}

void predict_at_least(struct prediction *prediction, double least_s)
{
    /* The doubt above the figure stays the same share of it. */
    double factor = fmax(least_s / prediction->time_s, 1);
    prediction->time_s *= factor;
    prediction->worst_s *= factor;
    prediction->high_s *= factor;
    prediction->low_s = fmax(prediction->low_s, least_s);
}

const char *basis_name(enum basis basis)
{
    static const char *const names[] = {"measured", "interpolated", "extrapolated"};
    return names[basis];
}
