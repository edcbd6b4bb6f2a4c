/* A history for people, for programs and for the gates. */
#ifndef BENCH_VERDICT_HISTORY_REPORT_H
#define BENCH_VERDICT_HISTORY_REPORT_H

#include "bench/verdict/compare/gate.h"
#include "bench/verdict/history/history.h"

#include <stdio.h>

/* A row for each case, and then each run that brought a change, with what differed in it. */
void history_print(const struct history *history, FILE *out);
/* What the newest run shows, and a line of counts for scripts to match. */
void history_print_conclusion(const struct history *history, FILE *out);
/* A row for each case in each run. */
void history_add_csv(const struct history *history, struct text *csv);
/* Adds "runs", "rows", "changes" and "conclusion" to an open object. */
void history_add_json(const struct history *history, struct text *json);
/* The gates judge the newest run. */
void history_add_checks(const struct history *history, const struct gates *gates,
                        struct checks *checks);

#endif
