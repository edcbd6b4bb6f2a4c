/* A ranking, for people and as CSV or JSON. */
#ifndef BENCH_VERDICT_COMPARE_RANKING_REPORT_H
#define BENCH_VERDICT_COMPARE_RANKING_REPORT_H

#include "bench/verdict/compare/ranking.h"

#include <stdio.h>

void ranking_print_table(const struct ranking *ranking, FILE *out);
void ranking_print_csv(const struct ranking *ranking, FILE *out);
/* Adds the conclusion and the rows to an open object. */
void ranking_add_members(const struct ranking *ranking, struct text *json);
/* The winner, by how much, how sure, and where it loses or fails. Interned. */
const char *ranking_advice(const struct ranking *ranking);
/* The sentence on where each side wins, for a ranking that has an `upset`. Interned. */
const char *ranking_dependence(const struct ranking *ranking);
/* A check of whether the conclusion is clear, for --fail-unclear. */
void ranking_add_check(const struct ranking *ranking, struct checks *checks);

#endif
