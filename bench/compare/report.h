/* A comparison, for people and as CSV. */
#ifndef BENCH_COMPARE_REPORT_H
#define BENCH_COMPARE_REPORT_H

#include "bench/compare/comparison.h"

#include <stdio.h>

void comparison_print_csv(const struct comparison *comparison, FILE *out);
void comparison_print_table(const struct comparison *comparison, FILE *out);
/* A line for each kind of case that was left out; nothing if none was. */
void comparison_print_omissions(const struct comparison *comparison, FILE *out);
/* One paragraph that says what to do. */
void comparison_print_advice(const struct comparison *comparison, FILE *out);

#endif
