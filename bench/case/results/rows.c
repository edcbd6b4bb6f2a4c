#include "bench/case/results/rows.h"

#include "bench/case/table/csv.h"
#include "kernels/base/checked.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Newer parameters come after the metrics, so that the older columns keep their places. Without
 * `values`, adds the names. */
static void add_parameters(struct text *out, unsigned file, unsigned appended,
                           const char *const *values)
{
    for (int id = 0; (file & (IN_SAMPLES | IN_SUMMARY)) && id < PARAM_COUNT; id++)
        if ((params[id].flags & PARAM_APPENDED) == appended)
            csv_add_text(out, values ? values[id] : params[id].name);
}

void rows_header(struct text *out, unsigned file)
{
    csv_add_text(out, "case");
    add_parameters(out, file, 0, NULL);
    if (file == IN_JOURNAL)
        csv_add_text(out, "rounds");
    for (int id = 0; id < METRIC_COUNT; id++)
        if (metrics[id].files & file)
            csv_add_text(out, metrics[id].name);
    add_parameters(out, file, PARAM_APPENDED, NULL);
    csv_end_row(out);
}

void rows_add(struct text *out, unsigned file, const struct measurement *measurement,
              const struct metric_row *row)
{
    csv_add_text(out, measurement->is.id);
    add_parameters(out, file, 0, measurement->is.values);
    if (file == IN_JOURNAL)
        csv_add_integer(out, measurement->rounds_done);
    bool measured = file == IN_SAMPLES || row->number[METRIC_SAMPLES] > 0;
    for (int id = 0; id < METRIC_COUNT; id++) {
        struct label buffer;
        if (!(metrics[id].files & file))
            continue;
        /* A case that is too large to run may have more bytes than a double holds exactly. */
        if (id == METRIC_BYTES && isnan(row->number[id]) &&
            (measured || measurement->is.pass_bytes))
            csv_add_integer(out, measurement->is.pass_bytes);
        else
            csv_add_text(out, metric_spell(row, id, &buffer));
    }
    add_parameters(out, file, PARAM_APPENDED, measurement->is.values);
    csv_end_row(out);
}

static void add_with_warnings(struct text *out, unsigned file,
                              const struct measurement *measurement, struct metric_row *row,
                              const struct warnings *warnings)
{
    char *joined = warnings_to_cell(warnings);
    row->text[METRIC_WARNINGS] = joined;
    rows_add(out, file, measurement, row);
    free(joined);
}

void rows_journal(struct text *out, const struct measurement *measurement)
{
    struct metric_row row = metric_row_empty();
    memcpy((void *)row.text, (const void *)measurement->facts, sizeof row.text);
    row.text[METRIC_STATUS] = status_name(measurement->is.status);
    row.text[METRIC_REASON] = measurement->is.reason;
    add_with_warnings(out, IN_JOURNAL, measurement, &row, &measurement->warnings);
}

void rows_summary(struct text *out, const struct measurements *measurements, double precision,
                  const char *unrun, const char *run_id, const char *started_utc)
{
    rows_header(out, IN_SUMMARY);
    for (size_t i = 0; i < measurements->count; i++) {
        const struct measurement *measurement = measurements->items[i];
        struct result result = measurement_result(measurement, precision);
        struct metric_row row = result.summary;
        bool waiting = measurement->is.status == STATUS_OK && measurement->rounds_done == 0;
        row.text[METRIC_STATUS] = status_name(waiting ? STATUS_SKIPPED : measurement->is.status);
        row.text[METRIC_REASON] = waiting ? unrun : measurement->is.reason;
        row.text[METRIC_RUN] = run_id;
        row.text[METRIC_STARTED_UTC] = started_utc;
        add_with_warnings(out, IN_SUMMARY, measurement, &row, &result.warnings);
        result_free(&result);
    }
}

struct restoring {
    const struct restored_run *run;
    struct csv csv;
    size_t row;
    struct text *rewritten;
    struct problem *problem;
};

static const char *cell(const struct restoring *restoring, const char *column)
{
    return csv_text(&restoring->csv, restoring->row, column);
}

static int refuse(struct restoring *restoring, const char *column, const char *cause)
{
    problem_set(restoring->problem, STATUS_ERROR, "%s", cause);
    return csv_blame(&restoring->csv, restoring->row, column, restoring->problem);
}

static int read_metrics(struct restoring *restoring, unsigned file, struct metric_row *row)
{
    *row = metrics_of_row(&restoring->csv, restoring->row, file, restoring->problem);
    if (restoring->problem->status)
        return -1;
    return row->number[METRIC_ROUND] <= INT32_MAX ? 0
                                                  : refuse(restoring, "round", "this is no round");
}

static int read_sample(struct restoring *restoring, struct measurement *measurement)
{
    struct metric_row row;
    if (read_metrics(restoring, IN_SAMPLES, &row))
        return -1;
    if (!(row.number[METRIC_TOTAL_S] > 0))
        return refuse(restoring, "total_s", "a sample needs a time");
    if (!measurement_is_stonewalled(measurement))
        row.number[METRIC_BYTES] = NAN;
    else if (!(row.number[METRIC_BYTES] > 0))
        return refuse(restoring, "bytes", "a sample under a stonewall needs its bytes");
    if (measurement->sample_count &&
        measurement->samples[measurement->sample_count - 1].round > row.number[METRIC_ROUND])
        return refuse(restoring, "round", "the rows are no longer in the order of their rounds");
    measurement_add_sample(measurement, &row);
    rows_add(restoring->rewritten, IN_SAMPLES, measurement, &row);
    return 0;
}

static int read_journal(struct restoring *restoring, struct measurement *measurement)
{
    enum status status;
    int64_t rounds;
    if (!status_from_name(cell(restoring, "status"), &status))
        return refuse(restoring, "status", "this is no status");
    if (csv_integer(&restoring->csv, restoring->row, "rounds", &rounds, restoring->problem))
        return -1;
    /* A crash of the machine may keep a journal row and lose samples that came before it. */
    measurement->rounds_done =
        (int)size_min(rounds, (int64_t)measurement->sample_count / restoring->run->repetitions);
    /* What was lacking then may be there now. */
    if (!status_is_skip(status))
        measurement_set_status(measurement, status, cell(restoring, "reason"));
    for (int id = 0; id < METRIC_COUNT; id++) {
        const char *value = cell(restoring, metrics[id].name);
        if (metrics[id].files & IN_JOURNAL)
            measurement->facts[id] = *value ? intern(value) : NULL;
    }
    warnings_free(&measurement->warnings);
    /* A case that was held back gets another chance. */
    warnings_from_cell(&measurement->warnings, cell(restoring, "warnings"), WARN_FEW_ROUNDS);
    rows_journal(restoring->rewritten, measurement);
    return 0;
}

/* The series of an unfinished round goes, because that round will make it again. */
static int read_series(struct restoring *restoring, struct measurement *measurement)
{
    struct metric_row row;
    if (read_metrics(restoring, IN_SERIES, &row))
        return -1;
    if (row.number[METRIC_ROUND] <= measurement->rounds_done ||
        status_is_failure(measurement->is.status))
        rows_add(restoring->rewritten, IN_SERIES, measurement, &row);
    return 0;
}

int rows_restore(const char *path, unsigned file, const struct restored_run *run,
                 struct text *rewritten, struct problem *problem)
{
    int (*read_row)(struct restoring *, struct measurement *) = file == IN_SAMPLES   ? read_sample
                                                                : file == IN_JOURNAL ? read_journal
                                                                                     : read_series;
    struct restoring restoring = {.run = run, .rewritten = rewritten, .problem = problem};
    if (csv_read(path, CSV_MAY_BE_TORN, &restoring.csv, problem))
        return -1;
    rows_header(rewritten, file);
    int result = 0;
    for (size_t index; result == 0 && restoring.row < restoring.csv.count; restoring.row++)
        result =
            map_find(run->by_id, cell(&restoring, "case"), &index)
                ? read_row(&restoring, run->measurements->items[index])
                : refuse(&restoring, "case", "the config in run.yaml does not give this case here");
    csv_free(&restoring.csv);
    return result;
}
