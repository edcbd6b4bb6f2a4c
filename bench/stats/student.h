/* Student's t distribution. The degrees of freedom are above 0, and need not be whole. */
#ifndef BENCH_STATS_STUDENT_H
#define BENCH_STATS_STUDENT_H

/* The chance of a value above `t`. */
double student_tail(double t, double freedom);
/* The t whose tail is `chance`, which lies between 0 and 0.5. */
double student_critical(double chance, double freedom);

#endif
