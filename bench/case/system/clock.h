#ifndef BENCH_CASE_SYSTEM_CLOCK_H
#define BENCH_CASE_SYSTEM_CLOCK_H

#include "kernels/base/units.h"

/* Seconds on the monotonic clock. Safe in a signal handler, as is clock_sleep. */
double clock_now(void);
/* Ends early when a signal is handled. */
void clock_sleep(double seconds);
/* 2026-01-05T09:30:00.123Z */
struct label clock_utc(void);

#endif
