/* On standard error: a bar on a terminal, and plain lines in a batch log. */
#ifndef BENCH_RUN_DRIVER_PROGRESS_H
#define BENCH_RUN_DRIVER_PROGRESS_H

#include "bench/case/results/measurement.h"

struct progress {
    bool silent, terminal;
    int round, rounds;
    size_t cases, cases_done; /* in this round */
    double work_done, work_left;
    double work_s; /* spent on the work done; failures and skips say nothing about the rest */
    double last_case, shown, deadline;
};

/* `deadline` is on the clock of clock_now, or 0. */
void progress_start(struct progress *progress, bool silent, double deadline);
void progress_round(struct progress *progress, const struct measurements *all, int round,
                    size_t cases);
/* The case has had its turn in this round. */
void progress_case(struct progress *progress, const struct measurement *measurement);
/* Redraws the bar, or prints a line now and then. */
void progress_tick(struct progress *progress);
/* Takes the bar away, before other output. */
void progress_clear(struct progress *progress);

#endif
