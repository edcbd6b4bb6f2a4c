/* A plan, for people and as CSV. */
#ifndef BENCH_PLAN_REPORT_H
#define BENCH_PLAN_REPORT_H

#include "bench/plan/plan.h"

#include <stdio.h>

/* The table, what its flags mean, and a closing paragraph that says what to do. */
void plan_print(const struct plan *plan, FILE *out);
void plan_print_csv(const struct plan *plan, FILE *out);

#endif
