/* Everything that the figures and report.html show, as JSON for the program in plot/. So results
 * have one reader, and every verdict one source. */
#ifndef BENCH_REPORT_REPORT_H
#define BENCH_REPORT_REPORT_H

#include "bench/results/result_list.h"

struct report {
    const char *output;               /* NULL for the first run's folder */
    const struct strings *conditions; /* of --where, as typed */
    struct results *runs;
    struct result_list *cases; /* those selected from each run */
    size_t run_count;
};

/* Fails when a run's files have a cell that is no number. */
int report_to_json(const struct report *report, struct text *json, struct problem *problem);
/* Replaces this process with the program in plot/, which reads `json` on its standard input.
 * Returns only on failure. */
int become_python(const struct text *json, struct problem *problem);

#endif
