#include "bench/results/store.h"
#include "bench/table/csv.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct restoring {
    const struct measurements *measurements;
    const struct map *by_id;
    int repetitions;
    struct csv csv;
    size_t row;
    struct text rewritten;
    struct problem *problem;
};

typedef int row_reader(struct restoring *restoring, struct measurement *measurement);

static const char *cell(const struct restoring *restoring, const char *column)
{
    return csv_text(&restoring->csv, restoring->row, column);
}

static int integer(struct restoring *restoring, const char *column, int *value)
{
    int64_t wide;
    if (csv_integer(&restoring->csv, restoring->row, column, &wide, restoring->problem))
        return -1;
    *value = (int)wide;
    return 0;
}

static int number(struct restoring *restoring, const char *column, double *value)
{
    return csv_number(&restoring->csv, restoring->row, column, value, restoring->problem);
}

static int refuse(struct restoring *restoring, const char *column, const char *cause)
{
    problem_set(restoring->problem, STATUS_ERROR, "%s", cause);
    return csv_blame(&restoring->csv, restoring->row, column, restoring->problem);
}

static int read_sample(struct restoring *restoring, struct measurement *measurement)
{
    struct sample sample = {0};
    snprintf(sample.start_utc, sizeof sample.start_utc, "%s", cell(restoring, "start_utc"));
    if (integer(restoring, "round", &sample.round) ||
        integer(restoring, "repetition", &sample.repetition) ||
        integer(restoring, "launch", &sample.launch) ||
        csv_integer(&restoring->csv, restoring->row, "file_bytes", &sample.file_bytes,
                    restoring->problem) ||
        number(restoring, "total_s", &sample.total_s) ||
        number(restoring, "fastest_rank_s", &sample.fastest_s))
        return -1;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        if (number(restoring, stage_names[stage], &sample.stage_s[stage]))
            return -1;
    if (!(sample.total_s > 0))
        return refuse(restoring, "total_s", "a sample needs a time");
    if (measurement->sample_count &&
        measurement->samples[measurement->sample_count - 1].round > sample.round)
        return refuse(restoring, "round", "the rows are no longer in the order of their rounds");
    *APPEND(measurement->samples, measurement->sample_count) = sample;
    rows_sample(&restoring->rewritten, measurement, &sample);
    return 0;
}

static int read_journal(struct restoring *restoring, struct measurement *measurement)
{
    enum status status;
    if (!status_from_name(cell(restoring, "status"), &status))
        return refuse(restoring, "status", "this is no status");
    if (integer(restoring, "rounds", &measurement->rounds_done))
        return -1;
    if (measurement->rounds_done < 0)
        return refuse(restoring, "rounds", "this is no count");
    /* A crash of the machine may keep a journal row and lose samples that came before it. */
    measurement->rounds_done = (int)size_min(
        measurement->rounds_done, (int64_t)measurement->sample_count / restoring->repetitions);
    /* What was lacking then may be there now. */
    if (!status_is_skip(status))
        measurement_set_status(measurement, status, cell(restoring, "reason"));
    for (int fact = 0; fact < FACT_COUNT; fact++) {
        const char *value = cell(restoring, fact_names[fact]);
        measurement->facts[fact] = *value ? intern(value) : NULL;
    }
    strings_free(&measurement->warnings);
    for (const char *rest = cell(restoring, "warnings"); *rest;) {
        const char *end = strstr(rest, WARNING_SEPARATOR);
        /* A case that was held back gets another chance. */
        if (!starts_with(rest, WARN_FEW_ROUNDS))
            measurement_warn(measurement, "%.*s", (int)(end ? (size_t)(end - rest) : strlen(rest)),
                             rest);
        rest = end ? end + strlen(WARNING_SEPARATOR) : "";
    }
    rows_journal(&restoring->rewritten, measurement);
    return 0;
}

/* The series of an unfinished round goes, because that round will make it again. */
static int read_series(struct restoring *restoring, struct measurement *measurement)
{
    int round;
    if (integer(restoring, "round", &round))
        return -1;
    if (round > measurement->rounds_done && !status_is_failure(measurement->is.status))
        return 0;
    for (const char *const *column = series_columns; *column; column++)
        csv_add_text(&restoring->rewritten, cell(restoring, *column));
    csv_end_row(&restoring->rewritten);
    return 0;
}

static int read_rows(struct restoring *restoring, row_reader *read_row)
{
    for (restoring->row = 0; restoring->row < restoring->csv.count; restoring->row++) {
        size_t index;
        if (!map_find(restoring->by_id, cell(restoring, "case"), &index))
            return refuse(restoring, "case", "the config in run.yaml does not give this case here");
        if (read_row(restoring, restoring->measurements->items[index]))
            return -1;
    }
    return 0;
}

static int restore_file(struct store *store, enum store_file file, struct restoring *restoring,
                        struct text *rewritten)
{
    static row_reader *const readers[STORE_FILES] = {read_sample, read_journal, read_series};
    char *path = store_path(store, "%s", store_file_names[file]);
    bool absent = file == STORE_SERIES && access(path, F_OK) != 0;
    int result = absent ? 0 : csv_read(path, CSV_MAY_BE_TORN, &restoring->csv, restoring->problem);
    free(path);
    if (absent || result)
        return result;
    restoring->rewritten = (struct text){0};
    rows_header(&restoring->rewritten, file);
    result = read_rows(restoring, readers[file]);
    *rewritten = restoring->rewritten;
    csv_free(&restoring->csv);
    return result;
}

int store_restore(struct store *store, const struct measurements *measurements,
                  const struct map *by_id, int repetitions, struct problem *problem)
{
    struct restoring restoring = {.measurements = measurements,
                                  .by_id = by_id,
                                  .repetitions = repetitions,
                                  .problem = problem};
    struct text rewritten[STORE_FILES] = {{0}};
    int result = 0;
    for (int file = 0; result == 0 && file < STORE_FILES; file++)
        result = restore_file(store, file, &restoring, &rewritten[file]);
    /* Nothing is replaced unless everything was understood. */
    for (int file = 0; file < STORE_FILES; file++) {
        if (result == 0 && rewritten[file].length)
            store_replace(store, store_file_names[file], &rewritten[file]);
        text_free(&rewritten[file]);
    }
    return result;
}
