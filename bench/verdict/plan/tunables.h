/* Which of the measured tunables a plan goes by, and which of those it advises. */
#ifndef BENCH_VERDICT_PLAN_TUNABLES_H
#define BENCH_VERDICT_PLAN_TUNABLES_H

#include "bench/verdict/plan/forecast.h"

/* `cases` ran, and differ only in size, placement and tunables. There is at least one. */
struct forecast forecast_best_tunables(const struct result_list *cases,
                                       const struct storage *storage, const struct demand *demand);

/* The caller frees the items. */
struct suspects find_suspects(const struct results *run);

#endif
