/* A run's folder. Rows are appended whole and other files are replaced whole, so whatever ends the
 * driver costs at most a torn last line. */
#ifndef BENCH_CASE_RESULTS_STORE_H
#define BENCH_CASE_RESULTS_STORE_H

#include "bench/case/results/rows.h"

/* The files that grow row by row. */
enum store_file { STORE_SAMPLES, STORE_JOURNAL, STORE_SERIES, STORE_FILES };

struct store {
    char *folder;
    int lock;
    int descriptors[STORE_FILES]; /* opened at the first row */
    struct problem problem;       /* the first write that failed, which ends the run */
};

/* Makes `folder`, or results/NAME-TIME if that is NULL. Refuses a folder that has anything in it.
 */
int store_create(struct store *store, const char *folder, const char *name,
                 struct problem *problem);
/* Refuses a folder in which another driver is at work. */
int store_open(struct store *store, const char *folder, struct problem *problem);
void store_close(struct store *store);
/* For a run that could not write its first files: empties the folder, so that it can be used again.
 */
void store_discard(struct store *store);

/* Interned. */
const char *store_path(const struct store *store, const char *format, ...) PRINTF_LIKE(2);
/* The journal needs no `row`. Without a measurement, only makes sure of the header. */
void store_append(struct store *store, enum store_file file, const struct measurement *measurement,
                  const struct metric_row *row);
/* Takes over the text. */
void store_replace(struct store *store, const char *name, struct text *contents);
/* Forces the rows to storage. Call it between launches, where it disturbs no sample. */
void store_sync(struct store *store);
/* The highest number of a launch that has a log. */
int store_last_launch(const struct store *store);

/* Gives the measurements their samples and their state, and writes the files afresh. */
int store_restore(struct store *store, const struct restored_run *run, struct problem *problem);

#endif
