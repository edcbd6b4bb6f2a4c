/* The mean time of a pass at a size that may not have been measured. See docs/plan.md. */
#ifndef BENCH_VERDICT_PLAN_SIZE_MODEL_H
#define BENCH_VERDICT_PLAN_SIZE_MODEL_H

#include "bench/case/stats/estimate.h"

enum basis { BASIS_MEASURED, BASIS_INTERPOLATED, BASIS_EXTRAPOLATED };

struct size_point {
    double bytes;
    struct estimate time;
};

struct prediction {
    enum basis basis;
    double time_s, worst_s;
    double low_s, high_s; /* a 95% interval, or NAN with too few rounds; bounds if extrapolated */
    double model_error;   /* mean relative error on held-out sizes; NAN with a single size */
    double doubt;         /* in log time, from noise and that error; not from the extrapolation */
    bool few_rounds;
};

/* `points` has one or more sizes, distinct and rising. They belong to the fastest of `picks`
 * settings, which the upper end allows for. */
struct prediction predict_at_size(const struct size_point *points, size_t count, double bytes,
                                  int picks);

/* Between two measured numbers of ranks: `share` is 0 at `near` and 1 at `far`, on a log scale. */
struct prediction predict_between(const struct prediction *near, const struct prediction *far,
                                  double share);

/* Allows for the knowledge that no pass can take less than `least_s`. */
void predict_at_least(struct prediction *prediction, double least_s);

const char *basis_name(enum basis basis);

#endif
