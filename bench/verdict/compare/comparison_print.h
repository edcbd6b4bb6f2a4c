/* A comparison, for people, as CSV or JSON, and for the gates. */
#ifndef BENCH_VERDICT_COMPARE_COMPARISON_PRINT_H
#define BENCH_VERDICT_COMPARE_COMPARISON_PRINT_H

#include "bench/verdict/compare/comparison.h"
#include "bench/verdict/compare/ranking_print.h"

/* As CSV, or as the items of an open list. */
void comparison_export(const struct comparison *comparison, struct text *out, bool json);
/* Adds the verdict and the `pairs` to an open object. */
void comparison_add_members(const struct comparison *comparison, struct text *json);
void comparison_print_table(const struct comparison *comparison, FILE *out);
/* A line for each kind of case that was left out; nothing if none was. */
void comparison_print_omissions(const struct comparison *comparison, FILE *out);
/* Under --fail-slower, a check for each pair. Otherwise one, of whether the verdict is clear. */
void comparison_add_checks(const struct comparison *comparison, struct checks *checks);

#endif
