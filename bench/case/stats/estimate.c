#include "bench/case/stats/estimate.h"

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

struct moments moments_of(const double *values, int count)
{
    double mean = 0, squares = 0; /* by Welford's method */
    for (int i = 0; i < count; i++) {
        double step = values[i] - mean;
        mean += step / (i + 1);
        squares += step * (values[i] - mean);
    }
    return (struct moments){count ? mean : NAN, count > 1 ? squares / (count - 1) : NAN};
}

static int by_round_then_time(const void *left, const void *right)
{
    const struct timing *a = left, *b = right;
    if (a->round != b->round)
        return a->round < b->round ? -1 : 1;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

/* Each of `logs` and `means` gets a value for each round. Returns how many rounds there are. */
static int sum_up_rounds(const struct timing *timings, size_t count, bool lower, double *logs,
                         double *means)
{
    struct timing *sorted = xcalloc(count + 1, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = timings[i];
    qsort(sorted, count, sizeof *sorted, by_round_then_time);
    int rounds = 0;
    for (size_t first = 0, end = 0; first < count; first = end, rounds++) {
        double sum = 0;
        for (; end < count && sorted[end].round == sorted[first].round; end++)
            sum += sorted[end].seconds;
        double below = sorted[(first + end - 1) / 2].seconds;
        double above = lower ? below : sorted[(first + end) / 2].seconds;
        logs[rounds] = log((below + above) / 2);
        if (means)
            means[rounds] = sum / (double)(end - first);
    }
    free(sorted);
    return rounds;
}

void log_medians(const struct timing *timings, size_t count, double *logs)
{
    sum_up_rounds(timings, count, false, logs, NULL);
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

struct estimate estimate_by_medians(const struct timing *timings, size_t count, bool lower)
{
    double sum = 0, worst = NAN;
    for (size_t i = 0; i < count; i++) {
        sum += timings[i].seconds;
        worst = fmax(worst, timings[i].seconds);
    }
    double *by_round = xcalloc(2 * count + 1, sizeof *by_round);
    int rounds = sum_up_rounds(timings, count, lower, by_round, by_round + count);
    struct moments logs = moments_of(by_round, rounds),
                   means = moments_of(by_round + count, rounds);
    free(by_round);
    struct estimate estimate = {
        .rounds = rounds,
        .samples = (int)count,
        .log_mean = logs.mean,
        .log_variance = logs.variance,
        .mean_s = count ? sum / (double)count : NAN,
        .worst_s = worst,
        .mean_error = sqrt(means.variance / rounds) / means.mean,
    };
    estimate.typical_s = exp(estimate.log_mean);
    estimate.spread = sqrt(estimate.log_variance);
    add_interval(&estimate);
    return estimate;
}

struct estimate estimate_time(const struct timing *timings, size_t count)
{
    return estimate_by_medians(timings, count, false);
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
