/* The rows of the result files, as docs/results.md describes them. */
#ifndef BENCH_RESULTS_ROWS_H
#define BENCH_RESULTS_ROWS_H

#include "bench/results/measurement.h"

/* The columns of series.csv, then NULL. All but the first two are fields of the event. */
extern const char *const series_columns[];

/* The files that grow row by row. */
enum store_file { STORE_SAMPLES, STORE_JOURNAL, STORE_SERIES, STORE_FILES };

void rows_header(struct text *out, enum store_file file);
void rows_sample(struct text *out, const struct measurement *measurement,
                 const struct sample *sample);
/* A case's whole state, so that its last row is all that counts. */
void rows_journal(struct text *out, const struct measurement *measurement);
/* The whole file. `unrun` is the reason for cases that have not had their turn. */
void rows_summary(struct text *out, const struct measurements *measurements, double precision,
                  const char *unrun);

#endif
