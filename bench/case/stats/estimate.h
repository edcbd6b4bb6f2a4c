/* What the samples of one case say about its time. Samples of one launch share that launch's luck,
 * so each round counts once, by the logarithm of its median. docs/method.md has the reasons. */
#ifndef BENCH_CASE_STATS_ESTIMATE_H
#define BENCH_CASE_STATS_ESTIMATE_H

#include <stdbool.h>
#include <stddef.h>

#define ERROR_RATE 0.05 /* of an interval, both ends together */

enum { LEAST_ROUNDS_FOR_INTERVAL = 3 };

struct timing {
    int round;
    double seconds; /* above 0 */
};

/* What too few samples cannot give is NAN. */
struct estimate {
    int rounds, samples;
    double log_mean, log_variance; /* of the rounds' log medians */
    double typical_s;              /* the geometric mean of the rounds' medians */
    double low_s, high_s;          /* its 95% interval */
    double margin;                 /* high_s / typical_s - 1 */
    double spread;                 /* between rounds: 0.2 is a standard deviation of 20% */
    double mean_s, worst_s;        /* over all samples */
    double mean_error;             /* the standard error of mean_s, as a share of it */
};

/* `timings` may come in any order. */
struct estimate estimate_time(const struct timing *timings, size_t count);
/* The median of two samples is their mean, which one stall spoils. `lower` takes the faster one. */
struct estimate estimate_by_medians(const struct timing *timings, size_t count, bool lower);
/* Puts the logarithm of each round's median into `logs`, in the order of the rounds. */
void log_medians(const struct timing *timings, size_t count, double *logs);
bool estimate_has_interval(const struct estimate *estimate);
/* As if every sample took `factor` times as long: 1 / bytes gives the time for a byte. */
struct estimate estimate_scaled(const struct estimate *estimate, double factor);

/* What too few values cannot give is NAN. */
struct moments {
    double mean, variance;
};

struct moments moments_of(const double *values, int count);

/* Student's t distribution: the chance of a value above `t`. The degrees of freedom are above 0,
 * and need not be whole. */
double student_tail(double t, double freedom);
/* The t whose tail is `chance`, which lies between 0 and 0.5. */
double student_critical(double chance, double freedom);

#endif
