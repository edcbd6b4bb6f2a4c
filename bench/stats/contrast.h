/* Whether one case is faster than another: Welch's t on the rounds' log medians. */
#ifndef BENCH_STATS_CONTRAST_H
#define BENCH_STATS_CONTRAST_H

#include "bench/stats/estimate.h"

#define SAME_WITHIN 1.05

enum verdict { VERDICT_FASTER, VERDICT_SLOWER, VERDICT_SAME, VERDICT_UNCLEAR, VERDICT_FAILED };
enum { VERDICT_COUNT = VERDICT_FAILED + 1, MOST_ROUNDS_ADVISED = 1000 };

/* What an interval must allow for besides the noise between rounds. Zeroed, it is nothing. */
struct allowance {
    int baseline_picks, other_picks; /* the side is the best of this many */
    int family;                      /* the error rate is shared by this many contrasts */
    double drift; /* standard deviation of a shift in log time that more rounds do not lessen */
};

struct contrast {
    double speedup;   /* the baseline's typical time over the other's */
    double low, high; /* its 95% interval; NAN with too few rounds on either side */
    enum verdict verdict;
    double detectable; /* the factor that such a run shows four times in five, or NAN */
};

/* `allowance` may be NULL. An estimate without samples gives VERDICT_FAILED. */
struct contrast contrast_estimates(const struct estimate *baseline, const struct estimate *other,
                                   const struct allowance *allowance);
/* The rounds after which the verdict would probably be clear, if the speed-up and the noise are as
 * seen. 0 when MOST_ROUNDS_ADVISED would not do, or the noise is unknown. */
int rounds_to_settle(const struct estimate *baseline, const struct estimate *other,
                     const struct allowance *allowance);
/* The allowance for drift between two runs, whose rounds cannot interleave. */
double likely_drift(const struct estimate *baseline, const struct estimate *other);
const char *verdict_name(enum verdict verdict);

#endif
