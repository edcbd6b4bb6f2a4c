/* A comparison, for people and as CSV or JSON. */
#ifndef BENCH_VERDICT_COMPARE_REPORT_H
#define BENCH_VERDICT_COMPARE_REPORT_H

#include "bench/verdict/compare/comparison.h"
#include "bench/verdict/compare/wording.h"

#include <stdio.h>

void comparison_print_csv(const struct comparison *comparison, FILE *out);
/* One object. Its `pairs` have the columns of the CSV. */
void comparison_add_json(const struct comparison *comparison, struct text *json, const char *key);
/* The same, into an object that is already open. */
void comparison_add_members(const struct comparison *comparison, struct text *json);
void comparison_print_table(const struct comparison *comparison, FILE *out);
/* A line for each kind of case that was left out; nothing if none was. */
void comparison_print_omissions(const struct comparison *comparison, FILE *out);
/* One paragraph that says what to do. Interned. */
const char *comparison_advice(const struct comparison *comparison);
/* A check for each pair: against --fail-slower, or else of whether its verdict is clear. */
void comparison_add_checks(const struct comparison *comparison, struct checks *checks);

#endif
