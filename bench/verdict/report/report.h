/* Everything that the figures and report.html show, as JSON for the program in plot/. So results
 * have one reader, and every verdict one source. */
#ifndef BENCH_VERDICT_REPORT_REPORT_H
#define BENCH_VERDICT_REPORT_REPORT_H

#include "bench/verdict/history/history.h"
#include "bench/verdict/plan/plan.h"

struct report {
    const char *output, *title, *note; /* NULL when not given */
    const struct strings *conditions;  /* of --where, as typed */
    const struct where *where;
    struct results *runs;
    struct result_list *cases; /* those selected from each run */
    size_t run_count;
    struct history history;      /* of three runs or more */
    size_t newest;               /* the run that the answers and the plan are for */
    struct plan_request request; /* zeroed when no size was given */
};

/* Sets `history` and `newest`, once the runs are loaded. */
void report_order_runs(struct report *report);
/* Fails when a run's files have a figure that is no number. */
int report_to_json(const struct report *report, struct text *json, struct problem *problem);
/* Replaces this process with the program in plot/, which reads `json` on its standard input.
 * Returns only on failure. */
int become_python(const struct text *json, struct problem *problem);

#endif
