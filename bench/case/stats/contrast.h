/* Whether a case, or a setting over several scenarios, is faster than another: Welch's t on the
 * rounds' log medians. */
#ifndef BENCH_CASE_STATS_CONTRAST_H
#define BENCH_CASE_STATS_CONTRAST_H

#include "bench/case/stats/estimate.h"

#define SAME_WITHIN 1.05

enum speed_verdict {
    VERDICT_FASTER,
    VERDICT_SLOWER,
    VERDICT_SAME,
    VERDICT_UNCLEAR,
    VERDICT_FAILED
};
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
    enum speed_verdict verdict;
    double detectable; /* the factor that such a run shows four times in five, or NAN */
};

/* `allowance` may be NULL. An estimate without samples gives VERDICT_FAILED. */
struct contrast contrast_estimates(const struct estimate *baseline, const struct estimate *other,
                                   const struct allowance *allowance);
/* The baseline's speed-up over the other side. */
struct contrast contrast_reversed(struct contrast contrast);
/* The rounds after which the verdict would probably be clear, if the speed-up and the noise are as
 * seen. 0 when MOST_ROUNDS_ADVISED would not do, or the noise is unknown. */
int rounds_to_settle(const struct estimate *baseline, const struct estimate *other,
                     const struct allowance *allowance);

/* A log time in each of the rounds 1 to `rounds`, plus a constant. */
struct round_series {
    const double *logs;
    int rounds;
    double offset;
};

/* A mean of log times, and how well it is known. */
struct log_mean {
    double value;
    double variance, freedom; /* of `value` */
    double round_variance;    /* of the figure of a single round */
    int rounds;               /* the fewest behind it */
};

struct log_mean log_mean_of(const struct estimate *estimate);
/* The mean of several series, which count alike however many rounds they have. Within a round they
 * may share any luck, as the cases of one launch do. Sorts `series`; `count` is above 0. */
struct log_mean pool_series(struct round_series *series, size_t count);
/* Like contrast_estimates and rounds_to_settle, for two means that share no luck. */
struct contrast contrast_means(const struct log_mean *baseline, const struct log_mean *other,
                               const struct allowance *allowance);
int rounds_to_settle_means(const struct log_mean *baseline, const struct log_mean *other,
                           const struct allowance *allowance);
/* The factor from the speed-up to the far end of its interval, if both sides had `rounds`. */
double margin_after(const struct log_mean *baseline, const struct log_mean *other, int rounds,
                    const struct allowance *allowance);

/* The allowance for drift between two runs, whose rounds cannot interleave. */
double likely_drift(const struct estimate *baseline, const struct estimate *other);
const char *verdict_name(enum speed_verdict verdict);

#endif
