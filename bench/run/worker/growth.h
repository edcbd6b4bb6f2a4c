/* Follows memory and handles over the passes of a case, and tells steady growth from growth that
 * levels off. Its own memory is taken before the first reading, and no reading is in a sample. */
#ifndef BENCH_RUN_WORKER_GROWTH_H
#define BENCH_RUN_WORKER_GROWTH_H

#include "bench/run/worker/world.h"

enum { LEAST_READINGS = 32, MOST_READINGS = 100 }; /* evenly spaced ones */

struct reading {
    double iteration;
    double gauges[GAUGE_COUNT];
    double pass_s; /* the mean since the reading before */
};

struct growth {
    struct running_case *running;
    struct reading *readings; /* this rank's */
    size_t count, room;
    size_t
        evenly; /* when iterating, the first so many are evenly spaced; the others follow samples */
};

/* Not collective. `samples` includes the warm-ups. */
void growth_start(struct growth *growth, struct running_case *running, int samples);
/* Not collective. For a kernel that does not iterate: before each pass, and after it. */
void growth_read_beside_pass(struct growth *growth);
/* For one that does: takes a reading after `passes` more passes, and sends it to the driver. */
int growth_read(struct growth *growth, int64_t passes, double seconds);
/* On rank 0, gives the case the worst rank's leak, if any, and warns of a slowdown. */
int growth_judge(struct growth *growth);
void growth_free(struct growth *growth);

/* What one rank's readings say. These need no MPI. */

/* The growth in an iteration if it is steady, else 0. `evenly` is at least LEAST_READINGS. */
double steady_growth(const struct reading *readings, size_t evenly, size_t count, enum gauge gauge);
/* The same for a pass, from a pair of readings around each. */
double growth_in_passes(const struct reading *readings, size_t passes, enum gauge gauge);

struct slowdown {
    double first_s, last_s; /* both 0 unless passes take steadily longer */
};

struct slowdown steady_slowdown(const struct reading *readings, size_t evenly);

#endif
