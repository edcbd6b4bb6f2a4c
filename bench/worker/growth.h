/* Tells steady growth from growth that levels off. */
#ifndef BENCH_WORKER_GROWTH_H
#define BENCH_WORKER_GROWTH_H

#include <stddef.h>

enum gauge { GAUGE_HEAP, GAUGE_RESIDENT, GAUGE_DESCRIPTORS, GAUGE_HANDLES, GAUGE_COUNT };
enum { LEAST_READINGS = 32 };

struct reading {
    double iteration;
    double gauges[GAUGE_COUNT];
    double pass_s; /* the mean since the reading before */
};

/* The first `watched` readings are evenly spaced, and at least LEAST_READINGS. Any others were
 * taken later, far apart. Returns the growth for an iteration if it is steady, else 0. */
double steady_growth(const struct reading *readings, size_t watched, size_t count,
                     enum gauge gauge);

struct slowdown {
    double first_s, last_s; /* both 0 unless passes take steadily longer */
};

struct slowdown steady_slowdown(const struct reading *readings, size_t watched);

#endif
