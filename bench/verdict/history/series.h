/* One case's times, run after run, and where their level shifts. Runs are added in order, and
 * a later run never takes an alarm back. docs/method.md has the method. */
#ifndef BENCH_VERDICT_HISTORY_SERIES_H
#define BENCH_VERDICT_HISTORY_SERIES_H

#include "bench/case/stats/estimate.h"

enum { LEAST_EARLIER_RUNS = 2 };

/* Variances are those of log times. */
struct point {
    double log_typical; /* of its time_s, from which speed-ups are reported */
    double log_time;    /* the same with fewer stalls, on which shifts are tested */
    double round_variance;
    int rounds;
    double noise;    /* the variance that the luck of its rounds gives log_time */
    double drift;    /* the variance between runs on top of that, as known before it; or NAN */
    double freedom;  /* of noise + drift */
    double speedup;  /* over the runs before it at the same level; NAN for the first */
    double margin;   /* the factor from `speedup` to either end of its 95% interval; or NAN */
    double surprise; /* its squared distance from their mean, scaled to estimate noise + drift */
    bool shifted;    /* a new level starts here */
    bool passing; /* it belongs to a level that lasted a run or two, before the old one returned */
};

/* Starts zeroed. */
struct series {
    struct point *points;
    size_t count;
    size_t level_start, earlier_start; /* of the present level, and of the one before it */
};

/* What runs have shown of the drift. Adds up over cases. */
struct drift_evidence {
    double sum; /* of each run's estimate of the variance */
    double runs;
};

struct shift {
    size_t start;   /* the first point at the new level */
    double speedup; /* of the new level over the old */
    double chance;  /* that luck would give such a shift; 1 or more for none */
    bool returns;   /* to the level before a passing one */
};

struct drift_evidence series_evidence(const struct series *series);
/* Adds a run, and returns the recent shift that fits best. `peers` is the evidence of other cases
 * that are likely to drift alike. */
struct shift series_add(struct series *series, const struct timing *timings, size_t count,
                        double typical_s, struct drift_evidence peers);
/* Takes the shift as real: later runs are judged by its level. */
void series_accept(struct series *series, const struct shift *shift);

#endif
