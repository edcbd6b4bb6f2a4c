/* The rows of the CSV files: written, and read back for --resume. The metric table gives their
 * columns. */
#ifndef BENCH_CASE_RESULTS_ROWS_H
#define BENCH_CASE_RESULTS_ROWS_H

#include "bench/case/results/measurement.h"

/* `file` is one of IN_SAMPLES, IN_JOURNAL, IN_SERIES and IN_SUMMARY. */
void rows_header(struct text *out, unsigned file);
void rows_add(struct text *out, unsigned file, const struct measurement *measurement,
              const struct metric_row *row);
/* A case's whole state, so that its last row is all that counts. */
void rows_journal(struct text *out, const struct measurement *measurement);
/* The whole file. `unrun` is the reason for cases that have not had their turn. */
void rows_summary(struct text *out, const struct measurements *measurements, double precision,
                  const char *unrun, const char *run_id, const char *started_utc);

struct restored_run {
    const struct measurements *measurements;
    const struct map *by_id;
    int repetitions;
};

/* Gives the measurements what the file holds, and writes it afresh into `rewritten`, without a torn
 * line. The samples must come first, then the journal, then the series. */
int rows_restore(const char *path, unsigned file, const struct restored_run *run,
                 struct text *rewritten, struct problem *problem);

#endif
