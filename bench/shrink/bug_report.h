/* What `bench shrink` found, for the terminal and for a library's maintainers. */
#ifndef BENCH_SHRINK_BUG_REPORT_H
#define BENCH_SHRINK_BUG_REPORT_H

#include "bench/shrink/minimize.h"

/* Prints the findings, and writes minimal.yaml and report.md into the run's folder. */
void bug_report_write(const struct shrink_search *search, FILE *out);

#endif
