/* A result folder, read back. docs/results.md describes its files. */
#ifndef BENCH_CASE_RESULTS_READER_H
#define BENCH_CASE_RESULTS_READER_H

#include "bench/case/metrics/metrics.h"
#include "bench/case/params/params.h"
#include "bench/case/stats/estimate.h"
#include "bench/case/table/csv.h"
#include "bench/case/yaml/document.h"
#include "kernels/base/warning.h"

#include <stdint.h>

/* One case. Its strings are interned, so equal ones are the same pointer, and never NULL. */
struct result {
    const char *id;
    const char *values[PARAM_COUNT];
    enum status status;
    const char *reason, *verified, *fs_type;
    struct warnings warnings;
    int64_t bytes, file_bytes, nodes_used; /* 0 when not known */
    struct estimate time;                  /* without rounds unless the case is ok or leaks */
    struct timing *timings;                /* the samples behind `time`, in the order of the file */
    size_t timing_count;
    double *log_medians;       /* one for each of time.rounds */
    struct metric_row summary; /* every metric of its row in summary.csv */
};

struct results {
    const char *folder;
    struct node *manifest; /* run.yaml, or NULL when the folder has none */
    struct result *items;
    size_t count;
    size_t lost_cases; /* that the other files know, and summary.csv lacks */
    const char
        *bad_figure; /* describes the first figure in summary.csv that is no number; or NULL */
};

/* `path` is the folder, or its summary.csv. Doubts about the files go to standard error.
 * Call results_free even after a failure. */
int results_load(const char *path, struct results *results, struct problem *problem);
void results_free(struct results *results);
/* Sets the members that follow from `summary`, for whoever makes a record. */
void result_complete(struct result *result);
void result_free(struct result *result);
/* Not a setting that is the same in every round, which may be a word such as `all`. */
bool metric_is_figure(const struct metric *metric);
/* A row of one of the run's files. A figure that is not the number it should be stays text, and is
 * described in `problem`. */
struct metric_row metrics_of_row(struct csv *csv, size_t row, unsigned file,
                                 struct problem *problem);

/* NAN for a case without times or without bytes. */
double result_mib_s(const struct result *result);
/* By bandwidth where both move bytes, since stonewalled cases all take about the same time. */
bool result_is_faster(const struct result *a, const struct result *b);
/* The filter in a case's files, or NULL. Older folders have only the parameter. */
const char *filter_used(const char *const values[PARAM_COUNT], const struct metric_row *figures);
/* Array bytes over file bytes; NAN unless the case has times and a filter. */
double result_ratio(const struct result *result);
/* The text of its warning with this tag, interned, or NULL. */
const char *result_warning(const struct result *result, const char *tag);
bool result_warns(const struct result *result, const char *tag);
/* The one meaning of "failed", for exit codes, gates and verdicts alike. It includes a case that is
 * ok only because it passed alone after a failure among other cases. */
bool has_failed(enum status status, const struct warnings *warnings);
bool result_has_failed(const struct result *result);
/* "crash: SIGSEGV in ...", or the warning of an unstable case. Interned. */
const char *result_outcome(const struct result *result);

#endif
