/* What is measured and reported. The table in table.h drives the workers' events, the columns of
 * the CSV files, --resume, the plots' labels and docs/metrics.md. */
#ifndef BENCH_CASE_METRICS_METRICS_H
#define BENCH_CASE_METRICS_METRICS_H

#include "kernels/base/units.h"

#include <stdio.h>

enum metric_id {
#define METRIC(id, ...) METRIC_##id,
#include "bench/case/metrics/table.h"
#undef METRIC
    METRIC_COUNT
};

enum unit { UNIT_TEXT, UNIT_COUNT, UNIT_BYTES, UNIT_SECONDS, UNIT_MIB_S, UNIT_RATIO };

/* The files that have the column. */
enum metric_files {
    IN_SAMPLES = 1,
    IN_JOURNAL = 2,
    IN_SERIES = 4,
    IN_SUMMARY = 8,
    OF_SAMPLE = IN_SAMPLES | IN_SUMMARY, /* measured in each sample */
    OF_CASE = IN_JOURNAL | IN_SUMMARY,   /* reported once in each round */
};

/* How the ranks' values become one. */
enum over_ranks {
    RANKS_FIRST,   /* rank 0's, or the driver's own */
    RANKS_SLOWEST, /* that of the rank with the largest total_s */
    RANKS_MAX,
    RANKS_MIN,
    RANKS_SUM,
};

/* How the values of a case's samples, or of its rounds, become the summary's. */
enum over_samples {
    SAMPLES_NONE, /* the driver works it out, or the summary lacks it */
    SAMPLES_MEAN,
    SAMPLES_MAX,
    SAMPLES_LAST,
    SAMPLES_SAME,         /* the last; a change between rounds gives the warning `mixed` */
    SAMPLES_OF_STRAGGLER, /* from a sample with the commonest slowest_rank */
};

struct metric {
    const char *name;  /* the column */
    const char *title; /* for an axis or a legend */
    enum unit unit;
    unsigned files;
    enum over_ranks over_ranks;
    enum over_samples over_samples;
    const char *help;
};

extern const struct metric metrics[METRIC_COUNT];

/* "s", "B", "MiB/s", or "". */
const char *unit_symbol(enum unit unit);
bool unit_is_whole(enum unit unit);

/* A value for each metric: its text if that is not NULL, else its number, else NAN for none. */
struct metric_row {
    double number[METRIC_COUNT];
    const char *text[METRIC_COUNT];
};

struct metric_row metric_row_empty(void);
/* The value as events and files spell it, or "". A number is spelt into `buffer`. */
const char *metric_spell(const struct metric_row *row, enum metric_id id, struct label *buffer);

/* Prints docs/metrics.md. */
int metrics_print_page(FILE *out);

#endif
