/* A comparison, for people and as CSV or JSON. */
#ifndef BENCH_COMPARE_REPORT_H
#define BENCH_COMPARE_REPORT_H

#include "bench/compare/comparison.h"

#include <stdio.h>

void comparison_print_csv(const struct comparison *comparison, FILE *out);
/* One object. Its `pairs` have the columns of the CSV. */
void comparison_add_json(const struct comparison *comparison, struct text *json, const char *key);
void comparison_print_table(const struct comparison *comparison, FILE *out);
/* A line for each kind of case that was left out; nothing if none was. */
void comparison_print_omissions(const struct comparison *comparison, FILE *out);
/* One paragraph that says what to do. Interned. */
const char *comparison_advice(const struct comparison *comparison);

#endif
