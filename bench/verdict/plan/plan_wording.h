/* A plan in words, and for programs. Nothing here decides. */
#ifndef BENCH_VERDICT_PLAN_PLAN_WORDING_H
#define BENCH_VERDICT_PLAN_PLAN_WORDING_H

#include "bench/case/table/table.h"
#include "bench/verdict/plan/plan.h"

void plan_add_table(const struct plan *plan, struct table *table);
/* What the table's flags mean, and what failed or was skipped. The caller frees them. */
struct strings plan_notes(const struct plan *plan);
/* Interned. */
const char *plan_advice_text(const struct plan *plan, const struct plan_advice *advice);
void plan_add_csv(const struct plan *plan, struct text *csv);
void plan_add_json(const struct plan *plan, struct text *json, const char *key);

#endif
