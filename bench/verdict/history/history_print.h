/* A history for people and for programs. */
#ifndef BENCH_VERDICT_HISTORY_HISTORY_PRINT_H
#define BENCH_VERDICT_HISTORY_HISTORY_PRINT_H

#include "bench/verdict/history/history.h"

#include <stdio.h>

/* A row for each case, and then each run that brought a change, with what differed in it. */
void history_print(const struct history *history, FILE *out);
/* What the newest run shows, and a line of counts for scripts to match. */
void history_print_conclusion(const struct history *history, FILE *out);
/* A row for each case in each run. */
void history_add_csv(const struct history *history, struct text *csv);
/* Adds "runs", "rows", "changes", "failing" and "conclusion" to an open object. */
void history_add_json(const struct history *history, struct text *json);

#endif
