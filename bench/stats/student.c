#include "bench/stats/student.h"

#include <math.h>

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
