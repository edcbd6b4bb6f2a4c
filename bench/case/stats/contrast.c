#include "bench/case/stats/contrast.h"

#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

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
static struct margins welch_margins(const struct log_mean *baseline, const struct log_mean *other,
                                    const struct allowance *allowance)
{
    struct allowance given = allowance ? *allowance : (struct allowance){0};
    double a = baseline->variance, b = other->variance;
    double variance = a + b + given.drift * given.drift;
    double weight = a * a / baseline->freedom + b * b / other->freedom;
    double freedom = fmin(weight > 0 ? (a + b) * (a + b) / weight : INFINITY, 1e5);
    double chance = ERROR_RATE / 2 / fmax(given.family, 1), error = sqrt(variance);
    return (struct margins){
        .below = error * student_critical(chance / fmax(given.other_picks, 1), freedom),
        .above = error * student_critical(chance / fmax(given.baseline_picks, 1), freedom),
        .power = error * student_critical(MISS_RATE, freedom),
    };
}

static enum speed_verdict judge(double low, double high)
{
    if (low >= 1 / SAME_WITHIN && high <= SAME_WITHIN)
        return VERDICT_SAME;
    if (low > 1)
        return VERDICT_FASTER;
    return high < 1 ? VERDICT_SLOWER : VERDICT_UNCLEAR;
}

static struct log_mean with_rounds(double value, double round_variance, int rounds)
{
    return (struct log_mean){value, round_variance / rounds, rounds - 1, round_variance, rounds};
}

struct log_mean log_mean_of(const struct estimate *estimate)
{
    return with_rounds(estimate->log_mean, estimate->log_variance, estimate->rounds);
}

static bool have_interval(const struct log_mean *a, const struct log_mean *b)
{
    return a->rounds >= LEAST_ROUNDS_FOR_INTERVAL && b->rounds >= LEAST_ROUNDS_FOR_INTERVAL;
}

struct contrast contrast_means(const struct log_mean *baseline, const struct log_mean *other,
                               const struct allowance *allowance)
{
    if (!baseline->rounds || !other->rounds)
        return (struct contrast){NAN, NAN, NAN, VERDICT_FAILED, NAN};
    double gain = baseline->value - other->value;
    if (!have_interval(baseline, other))
        return (struct contrast){exp(gain), NAN, NAN, VERDICT_UNCLEAR, NAN};
    struct margins margins = welch_margins(baseline, other, allowance);
    double low = exp(gain - margins.below), high = exp(gain + margins.above);
    return (struct contrast){exp(gain), low, high, judge(low, high),
                             exp(fmax(margins.below, margins.above) + margins.power)};
}

struct contrast contrast_estimates(const struct estimate *baseline, const struct estimate *other,
                                   const struct allowance *allowance)
{
    struct log_mean a = log_mean_of(baseline), b = log_mean_of(other);
    return contrast_means(&a, &b, allowance);
}

struct contrast contrast_reversed(struct contrast contrast)
{
    double low = 1 / contrast.high, high = 1 / contrast.low;
    return (struct contrast){1 / contrast.speedup, low, high,
                             isnan(low) ? contrast.verdict : judge(low, high), contrast.detectable};
}

static struct margins margins_after(const struct log_mean *baseline, const struct log_mean *other,
                                    int rounds, const struct allowance *allowance)
{
    struct log_mean a = with_rounds(baseline->value, baseline->round_variance, rounds);
    struct log_mean b = with_rounds(other->value, other->round_variance, rounds);
    return welch_margins(&a, &b, allowance);
}

double margin_after(const struct log_mean *baseline, const struct log_mean *other, int rounds,
                    const struct allowance *allowance)
{
    struct margins margins = margins_after(baseline, other, rounds, allowance);
    return exp(fmax(margins.below, margins.above));
}

static bool settles(const struct log_mean *baseline, const struct log_mean *other, int rounds,
                    const struct allowance *allowance)
{
    double gain = baseline->value - other->value;
    struct margins margins = margins_after(baseline, other, rounds, allowance);
    return judge(exp(gain - margins.below - margins.power),
                 exp(gain + margins.above + margins.power)) != VERDICT_UNCLEAR;
}

int rounds_to_settle_means(const struct log_mean *baseline, const struct log_mean *other,
                           const struct allowance *allowance)
{
    if (!have_interval(baseline, other) ||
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

int rounds_to_settle(const struct estimate *baseline, const struct estimate *other,
                     const struct allowance *allowance)
{
    struct log_mean a = log_mean_of(baseline), b = log_mean_of(other);
    return rounds_to_settle_means(&a, &b, allowance);
}

static int by_most_rounds(const void *a, const void *b)
{
    return ((const struct round_series *)b)->rounds - ((const struct round_series *)a)->rounds;
}

/* The mean is a sum over rounds, which are independent. Rounds in which the same series ran form a
 * stretch, and add terms of one variance, which every round that has all those series helps to
 * estimate. The stretches' estimates overlap, so their errors are taken to add up in full. */
struct log_mean pool_series(struct round_series *series, size_t count)
{
    qsort(series, count, sizeof *series, by_most_rounds);
    size_t most = (size_t)series[0].rounds;
    double *terms = xcalloc(2 * most, sizeof *terms), *plain = terms + most, doubt = 0;
    struct log_mean mean = {.rounds = series[count - 1].rounds};
    for (size_t i = 0; i < count; i++) {
        int rounds = series[i].rounds, fewer = i + 1 < count ? series[i + 1].rounds : 0;
        for (int round = 0; round < rounds; round++) {
            double share = (series[i].logs[round] + series[i].offset) / (double)count;
            plain[round] += share;
            terms[round] += share / rounds;
            mean.value += share / rounds;
        }
        if (fewer < rounds) {
            double variance = (rounds - fewer) * moments_of(terms, rounds).variance;
            mean.variance += variance;
            doubt += variance / sqrt(rounds - 1);
        }
    }
    mean.freedom = doubt > 0 ? pow(mean.variance / doubt, 2) : mean.rounds - 1;
    mean.round_variance = moments_of(plain, mean.rounds).variance;
    free(terms);
    return mean;
}

/* A noisy machine also drifts more. docs/performance.md has the grounds for the figures. */
double likely_drift(const struct estimate *baseline, const struct estimate *other)
{
    return fmax(LEAST_DRIFT, DRIFT_PER_SPREAD * hypot(baseline->spread, other->spread));
}

const char *verdict_name(enum speed_verdict verdict)
{
    static const char *const names[] = {"faster", "slower", "same", "unclear", "failed"};
    return names[verdict];
}
