/* The figures of a plan in words. The text is interned, and empty for what is not known. */
#ifndef BENCH_PLAN_WORDS_H
#define BENCH_PLAN_WORDS_H

#include "bench/plan/plan.h"

bool forecast_has_time(const struct forecast *forecast);

const char *range_words(const struct prediction *time);
/* These two give a range when extrapolated: a single figure would be false precision. */
const char *duration_words(const struct prediction *time);
const char *share_words(const struct prediction *time, double every_s);

/* "32.0 GiB", or "32.0 GiB a node". */
const char *bytes_words(const struct forecast *forecast, double bytes);
const char *target_name_of(const struct forecast *forecast);
const char *tunables_words(const struct plan *plan, const struct forecast *forecast);

#endif
