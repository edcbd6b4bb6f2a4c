#include "bench/worker/growth.h"

#include <math.h>

enum { WINDOWS = 4 };

/* Each window, and the time after them, must have this share of the mean growth. */
#define STEADY_SHARE 0.4
#define SLOWDOWN_FACTOR 1.5

/* Less than this over all windows is within what allocators and free lists do by themselves. */
static const double least_growth[GAUGE_COUNT] = {
    [GAUGE_HEAP] = 8192, [GAUGE_RESIDENT] = 1 << 20, [GAUGE_DESCRIPTORS] = 4, [GAUGE_HANDLES] = 4};

/* The lowest of three, so that a buffer held for a moment does not count. */
static double level_at(const struct reading *readings, size_t at, enum gauge gauge)
{
    return fmin(readings[at].gauges[gauge],
                fmin(readings[at - 1].gauges[gauge], readings[at - 2].gauges[gauge]));
}

static double rate_between(const struct reading *readings, size_t from, size_t to, enum gauge gauge)
{
    return (level_at(readings, to, gauge) - level_at(readings, from, gauge)) /
           (readings[to - 2].iteration - readings[from - 2].iteration);
}

double steady_growth(const struct reading *readings, size_t watched, size_t count, enum gauge gauge)
{
    /* Caches and free lists fill during the first quarter. */
    size_t first = watched / 4, last = watched - 1;
    double rate = rate_between(readings, first, last, gauge);
    if (rate * (readings[last].iteration - readings[first].iteration) < least_growth[gauge])
        return 0;
    for (size_t window = 0; window < WINDOWS; window++) {
        size_t from = first + (last - first) * window / WINDOWS;
        size_t to = first + (last - first) * (window + 1) / WINDOWS;
        if (rate_between(readings, from, to, gauge) < STEADY_SHARE * rate)
            return 0;
    }
    for (size_t at = watched; at < count; at++) {
        double grown = readings[at].gauges[gauge] - readings[at - 1].gauges[gauge];
        if (grown < STEADY_SHARE * rate * (readings[at].iteration - readings[at - 1].iteration))
            return 0;
    }
    return rate;
}

/* Noise only ever adds time, so the quickest stretch of a window stands for it. */
struct slowdown steady_slowdown(const struct reading *readings, size_t watched)
{
    double quickest[WINDOWS];
    for (size_t window = 0; window < WINDOWS; window++) {
        quickest[window] = INFINITY;
        for (size_t at = watched * window / WINDOWS; at < watched * (window + 1) / WINDOWS; at++)
            quickest[window] = fmin(quickest[window], readings[at].pass_s);
        if (window && quickest[window] < 1.05 * quickest[window - 1])
            return (struct slowdown){0, 0};
    }
    if (quickest[WINDOWS - 1] < SLOWDOWN_FACTOR * quickest[0])
        return (struct slowdown){0, 0};
    return (struct slowdown){quickest[0], quickest[WINDOWS - 1]};
}
