/* A ranking and its verdict, for people, as CSV or JSON, and for the gates. */
#ifndef BENCH_VERDICT_COMPARE_RANKING_PRINT_H
#define BENCH_VERDICT_COMPARE_RANKING_PRINT_H

#include "bench/verdict/compare/choices.h"
#include "bench/verdict/compare/gate.h"
#include "bench/verdict/compare/wording.h"

void ranking_print_table(const struct ranking *ranking, FILE *out);
/* As CSV, or as the items of an open list. */
void ranking_export(const struct ranking *ranking, struct text *out, bool json);
/* These add to an open object: the leader and its rival; and also the verdict and `table`'s rows.
 */
void ranking_add_sides(const struct ranking *ranking, struct text *json);
void ranking_add_members(const struct ranking *ranking, const struct ranking *table,
                         struct text *json);
/* A check of whether the verdict is clear; and one for each that decides something. */
void verdict_add_check(const struct verdict *verdict, const char *name, struct checks *checks);
void choices_add_checks(const struct choices *choices, struct checks *checks);
/* Adds `check`: the outcome of the safety check of what is advised, or null. */
void safety_add_member(const struct safety *safety, struct text *json);

#endif
