/* The answers of `bench plan`: a row for each workload and target. */
#ifndef BENCH_PLAN_PLAN_H
#define BENCH_PLAN_PLAN_H

#include "bench/plan/forecast.h"

#include <stdio.h>

struct quota {
    const char *target; /* interned */
    int64_t bytes;
};

struct plan_request {
    int64_t bytes, reserved_memory;
    int ranks, nodes; /* 0 to follow what was measured */
    int copies;
    double every_s; /* NAN when not given */
    struct quota *quotas;
    size_t quota_count;
};

struct plan_row {
    struct forecast forecast;
    struct forecast drain; /* to the fastest shared target; without a source if there is none */
};

struct plan {
    const struct results *results;
    const struct plan_request *request;
    struct plan_row *rows;
    size_t count;
    struct param_set workload_shown, tunables_shown; /* those that vary in the run */
    struct result_list skipped; /* a case of each target on which nothing ran */
};

/* Fails when no write or read among `cases` worked: call plan_free either
 * way. Targets to drain to are sought in the whole run. */
int plan_make(const struct results *results, const struct result_list *cases,
              const struct plan_request *request, struct plan *plan, struct problem *problem);
void plan_free(struct plan *plan);

/* The table, what its flags mean, and a closing paragraph that says what to do. */
void plan_print(const struct plan *plan, FILE *out);
void plan_print_csv(const struct plan *plan, FILE *out);

#endif
