#include "bench/stats/estimate.h"

#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

static double away_from_zero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* The continued fraction of the incomplete beta function, by Lentz's method. */
static double beta_fraction(double a, double b, double x)
{
    double value = 1, c = 1, d = 0;
    for (int term = 1; term < 2000; term++) {
        int m = term / 2;
        double numerator = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        numerator *= x / ((a + term - 1) * (a + term));
        d = 1 / away_from_zero(1 + numerator * d);
        c = away_from_zero(1 + numerator / c);
        value *= c * d;
        if (fabs(c * d - 1) < 1e-15)
            break;
    }
    return 1 / value;
}

/* The regularized incomplete beta function. `rest` is 1 - x, passed apart to keep its digits. */
static double incomplete_beta(double a, double b, double x, double rest)
{
    double front = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log(rest));
    if (x < (a + 1) / (a + b + 2))
        return front * beta_fraction(a, b, x) / a;
    return 1 - front * beta_fraction(b, a, rest) / b;
}

double student_tail(double t, double freedom)
{
    if (isinf(t))
        return t < 0;
    double sum = freedom + t * t;
    double both_tails = incomplete_beta(freedom / 2, 0.5, freedom / sum, t * t / sum);
    return t > 0 ? both_tails / 2 : 1 - both_tails / 2;
}

static double density(double t, double freedom)
{
    double power = (freedom + 1) / 2;
    return exp(lgamma(power) - lgamma(freedom / 2) - power * log1p(t * t / freedom)) /
           sqrt(M_PI * freedom);
}

/* Newton's method on log tail against log t, which is concave. It starts just above the normal
 * distribution's value, so that no step overshoots to where the tail underflows. */
double student_critical(double chance, double freedom)
{
    double t = sqrt(-2 * log(chance)), step = 1;
    for (int i = 0; i < 100 && fabs(step) > 1e-7; i++) {
        double tail = student_tail(t, freedom);
        step = log(tail / chance) * tail / (t * density(t, freedom));
        t *= exp(step);
    }
    return t;
}

/* Welford's running mean and variance. */
struct moments {
    int count;
    double mean, squares;
};

static void moments_add(struct moments *moments, double value)
{
    double step = value - moments->mean;
    moments->count++;
    moments->mean += step / moments->count;
    moments->squares += step * (value - moments->mean);
}

static double moments_variance(const struct moments *moments)
{
    return moments->count > 1 ? moments->squares / (moments->count - 1) : NAN;
}

static int by_round_then_time(const void *left, const void *right)
{
    const struct timing *a = left, *b = right;
    if (a->round != b->round)
        return a->round < b->round ? -1 : 1;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

static void sum_up_rounds(const struct timing *sorted, size_t count, struct moments *log_medians,
                          struct moments *means)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        double sum = 0;
        for (; end < count && sorted[end].round == sorted[first].round; end++)
            sum += sorted[end].seconds;
        double below = sorted[(first + end - 1) / 2].seconds;
        double above = sorted[(first + end) / 2].seconds;
        moments_add(log_medians, log((below + above) / 2));
        moments_add(means, sum / (double)(end - first));
    }
}

static void add_interval(struct estimate *estimate)
{
    double half_width = NAN;
    if (estimate_has_interval(estimate))
        half_width = student_critical(ERROR_RATE / 2, estimate->rounds - 1) *
                     sqrt(estimate->log_variance / estimate->rounds);
    estimate->low_s = exp(estimate->log_mean - half_width);
    estimate->high_s = exp(estimate->log_mean + half_width);
    estimate->margin = expm1(half_width);
}

struct estimate estimate_time(const struct timing *timings, size_t count)
{
    struct timing *sorted = xcalloc(count + 1, sizeof *sorted);
    struct moments log_medians = {0}, means = {0};
    double sum = 0, worst = NAN;
    for (size_t i = 0; i < count; i++) {
        sorted[i] = timings[i];
        sum += timings[i].seconds;
        worst = fmax(worst, timings[i].seconds);
    }
    qsort(sorted, count, sizeof *sorted, by_round_then_time);
    sum_up_rounds(sorted, count, &log_medians, &means);
    free(sorted);
    struct estimate estimate = {
        .rounds = log_medians.count,
        .samples = (int)count,
        .log_mean = count ? log_medians.mean : NAN,
        .log_variance = moments_variance(&log_medians),
        .mean_s = count ? sum / (double)count : NAN,
        .worst_s = worst,
        .mean_error = count ? sqrt(moments_variance(&means) / means.count) / means.mean : NAN,
    };
    estimate.typical_s = exp(estimate.log_mean);
    estimate.spread = sqrt(estimate.log_variance);
    add_interval(&estimate);
    return estimate;
}

bool estimate_has_interval(const struct estimate *estimate)
{
    return estimate->rounds >= LEAST_ROUNDS_FOR_INTERVAL;
}

struct estimate estimate_scaled(const struct estimate *estimate, double factor)
{
    struct estimate scaled = *estimate;
    scaled.log_mean += log(factor);
    scaled.typical_s *= factor;
    scaled.low_s *= factor;
    scaled.high_s *= factor;
    scaled.mean_s *= factor;
    scaled.worst_s *= factor;
    return scaled;
}
