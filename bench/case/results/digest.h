/* A run's results, for people. */
#ifndef BENCH_CASE_RESULTS_DIGEST_H
#define BENCH_CASE_RESULTS_DIGEST_H

#include "bench/case/params/param_set.h"
#include "bench/case/results/measurement.h"
#include "bench/case/table/table.h"

/* The parameters that tell the cases apart, and a case's cells for those. */
struct param_set digest_varying(const struct measurements *measurements);
void digest_add_cells(struct table *table, const struct param_set *varying,
                      const struct measurement *measurement);
/* One line with the values that all cases have in common. */
void digest_print_common(const struct measurements *measurements, const struct param_set *varying,
                         FILE *out);
/* One line for each reason, with the number of cases that were skipped for it. */
void digest_print_skips(const struct measurements *measurements, FILE *out);

/* The table, then the failures, the skips and what the warnings mean. */
void digest_print(const struct measurements *measurements, double precision, const char *folder,
                  FILE *out);

#endif
