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
static const struct reading *lowest_near(const struct reading *readings, size_t at,
                                         enum gauge gauge)
{
    const struct reading *lowest = &readings[at - 2];
    for (size_t i = at - 1; i <= at; i++)
        if (readings[i].gauges[gauge] < lowest->gauges[gauge])
            lowest = &readings[i];
    return lowest;
}

static double rate_between(const struct reading *from, const struct reading *to, enum gauge gauge)
{
    return (to->gauges[gauge] - from->gauges[gauge]) / (to->iteration - from->iteration);
}

double steady_growth(const struct reading *readings, size_t watched, size_t count, enum gauge gauge)
{
    /* Caches and free lists fill during the first quarter. */
    size_t first = watched / 4, last = watched - 1;
    const struct reading *end = lowest_near(readings, last, gauge);
    double rate = rate_between(lowest_near(readings, first, gauge), end, gauge);
    if (rate * (readings[last].iteration - readings[first].iteration) < least_growth[gauge])
        return 0;
    for (size_t window = 0; window < WINDOWS; window++) {
        size_t from = first + (last - first) * window / WINDOWS;
        size_t to = first + (last - first) * (window + 1) / WINDOWS;
        if (rate_between(lowest_near(readings, from, gauge), lowest_near(readings, to, gauge),
                         gauge) < STEADY_SHARE * rate)
            return 0;
    }
    for (size_t at = watched; at < count; end = &readings[at++])
        if (rate_between(end, &readings[at], gauge) < STEADY_SHARE * rate)
            return 0;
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
