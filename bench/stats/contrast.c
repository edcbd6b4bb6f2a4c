#include "bench/stats/contrast.h"

#include <math.h>

#define MISS_RATE 0.2
#define LEAST_DRIFT 0.02
#define DRIFT_PER_SPREAD (1.0 / 3)

/* Distances in log time. */
struct margins {
    double below, above; /* from the estimate to the ends of its interval */
    double power;        /* what a difference needs on top to be seen at 1 - MISS_RATE */
};

/* A side that won among k may owe its lead to luck, so the end of the interval that would credit
 * that lead gets a k-th of the error rate (Bonferroni). */
static struct margins welch_margins(double baseline_variance, int baseline_rounds,
                                    double other_variance, int other_rounds,
                                    const struct allowance *allowance)
{
    struct allowance given = allowance ? *allowance : (struct allowance){0};
    double a = baseline_variance / baseline_rounds, b = other_variance / other_rounds;
    double variance = a + b + given.drift * given.drift;
    double weight = a * a / (baseline_rounds - 1) + b * b / (other_rounds - 1);
    double freedom = fmin(weight > 0 ? (a + b) * (a + b) / weight : INFINITY, 1e5);
    double chance = ERROR_RATE / 2 / fmax(given.family, 1), error = sqrt(variance);
    return (struct margins){
        .below = error * student_critical(chance / fmax(given.other_picks, 1), freedom),
        .above = error * student_critical(chance / fmax(given.baseline_picks, 1), freedom),
        .power = error * student_critical(MISS_RATE, freedom),
    };
}

static enum verdict judge(double low, double high)
{
    if (low >= 1 / SAME_WITHIN && high <= SAME_WITHIN)
        return VERDICT_SAME;
    if (low > 1)
        return VERDICT_FASTER;
    return high < 1 ? VERDICT_SLOWER : VERDICT_UNCLEAR;
}

struct contrast contrast_estimates(const struct estimate *baseline, const struct estimate *other,
                                   const struct allowance *allowance)
{
    if (!baseline->rounds || !other->rounds)
        return (struct contrast){NAN, NAN, NAN, VERDICT_FAILED, NAN};
    double gain = baseline->log_mean - other->log_mean;
    if (!estimate_has_interval(baseline) || !estimate_has_interval(other))
        return (struct contrast){exp(gain), NAN, NAN, VERDICT_UNCLEAR, NAN};
    struct margins margins = welch_margins(baseline->log_variance, baseline->rounds,
                                           other->log_variance, other->rounds, allowance);
    double low = exp(gain - margins.below), high = exp(gain + margins.above);
    return (struct contrast){exp(gain), low, high, judge(low, high),
                             exp(fmax(margins.below, margins.above) + margins.power)};
}

static bool settles(const struct estimate *baseline, const struct estimate *other, int rounds,
                    const struct allowance *allowance)
{
    double gain = baseline->log_mean - other->log_mean;
    struct margins margins =
        welch_margins(baseline->log_variance, rounds, other->log_variance, rounds, allowance);
    return judge(exp(gain - margins.below - margins.power),
                 exp(gain + margins.above + margins.power)) != VERDICT_UNCLEAR;
}

int rounds_to_settle(const struct estimate *baseline, const struct estimate *other,
                     const struct allowance *allowance)
{
    if (!estimate_has_interval(baseline) || !estimate_has_interval(other) ||
        !settles(baseline, other, MOST_ROUNDS_ADVISED, allowance))
        return 0;
    int too_few = baseline->rounds < other->rounds ? baseline->rounds : other->rounds;
    int enough = MOST_ROUNDS_ADVISED;
    while (enough - too_few > 1) {
        int middle = (too_few + enough) / 2;
        if (settles(baseline, other, middle, allowance))
            enough = middle;
        else
            too_few = middle;
    }
    return enough;
}

/* A noisy machine also drifts more. docs/statistics.md gives the grounds for the figures. */
double likely_drift(const struct estimate *baseline, const struct estimate *other)
{
    return fmax(LEAST_DRIFT, DRIFT_PER_SPREAD * hypot(baseline->spread, other->spread));
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"faster", "slower", "same", "unclear", "failed"};
    return names[verdict];
}
