/* The noise of a shared 2-core machine, seeded. tests/e2e/synthetic.py has the same. */
#ifndef TESTS_UNIT_BENCH_NOISE_H
#define TESTS_UNIT_BENCH_NOISE_H

#include "bench/case/stats/estimate.h"
#include "kernels/base/hash.h"

#include <math.h>

enum { REPETITIONS = 2 };

static inline double uniform(uint64_t *seed)
{
    return ((double)(random_next(seed) >> 11) + 0.5) * 0x1p-53;
}

static inline double lognormal(uint64_t *seed, double sigma)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return exp(sigma * radius * cos(2 * M_PI * uniform(seed)));
}

/* Fills in one launch's samples. A `loudness` of 1 is that machine's, and 0.1 a tenth of it. */
static inline void noisy_round(uint64_t *seed, int round, double seconds, double loudness,
                               struct timing timings[REPETITIONS])
{
    double level = lognormal(seed, 0.18);
    for (int i = 0; i < REPETITIONS; i++) {
        double stall = uniform(seed) < 0.05 ? 1 - 2 * log(uniform(seed)) : 1;
        timings[i] =
            (struct timing){round, seconds * pow(level * lognormal(seed, 0.2) * stall, loudness)};
    }
}

#endif
