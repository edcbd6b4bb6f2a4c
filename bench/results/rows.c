#include "bench/results/rows.h"

#include "bench/table/csv.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <math.h>
#include <stdlib.h>

const char *const series_columns[] = {"case",        "round",     "rank",     "iteration",
                                      "heap_bytes",  "rss_bytes", "open_fds", "hdf5_ids",
                                      "iteration_s", NULL};

static void add_names(struct text *out, const char *names)
{
    struct strings list = {0};
    strings_split(&list, names, ' ');
    for (size_t i = 0; i < list.count; i++)
        csv_add_text(out, list.items[i]);
    strings_free(&list);
}

static void add_all(struct text *out, const char *const *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        csv_add_text(out, cells[i]);
}

static void add_case_header(struct text *out)
{
    csv_add_text(out, "case");
    for (int id = 0; id < PARAM_COUNT; id++)
        csv_add_text(out, params[id].name);
}

static void add_case(struct text *out, const struct measurement *measurement)
{
    csv_add_text(out, measurement->is.id);
    add_all(out, measurement->is.values, PARAM_COUNT);
}

static void add_if_known(struct text *out, int64_t count)
{
    if (count)
        csv_add_integer(out, count);
    else
        csv_add_text(out, NULL);
}

static void add_warnings(struct text *out, const struct strings *warnings)
{
    char *joined = strings_join(warnings, WARNING_SEPARATOR);
    csv_add_text(out, joined);
    free(joined);
}

void rows_header(struct text *out, enum store_file file)
{
    if (file == STORE_SAMPLES) {
        add_case_header(out);
        add_names(out, "round repetition launch start_utc bytes file_bytes");
        add_all(out, stage_names, STAGE_COUNT);
        add_names(out, "total_s fastest_rank_s");
    } else if (file == STORE_JOURNAL) {
        add_names(out, "case rounds status reason");
        add_all(out, fact_names, FACT_COUNT);
        csv_add_text(out, "warnings");
    } else {
        add_all(out, series_columns, COUNT_OF(series_columns) - 1);
    }
    csv_end_row(out);
}

void rows_sample(struct text *out, const struct measurement *measurement,
                 const struct sample *sample)
{
    add_case(out, measurement);
    csv_add_integer(out, sample->round);
    csv_add_integer(out, sample->repetition);
    csv_add_integer(out, sample->launch);
    csv_add_text(out, sample->start_utc);
    csv_add_integer(out, measurement->is.pass_bytes);
    add_if_known(out, sample->file_bytes);
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        csv_add_number(out, sample->stage_s[stage]);
    csv_add_number(out, sample->total_s);
    csv_add_number(out, sample->fastest_s);
    csv_end_row(out);
}

void rows_journal(struct text *out, const struct measurement *measurement)
{
    csv_add_text(out, measurement->is.id);
    csv_add_integer(out, measurement->rounds_done);
    csv_add_text(out, status_name(measurement->is.status));
    csv_add_text(out, measurement->is.reason);
    add_all(out, measurement->facts, FACT_COUNT);
    add_warnings(out, &measurement->warnings);
    csv_end_row(out);
}

static void add_figures(struct text *out, const struct measurement *measurement,
                        const struct estimate *time)
{
    int64_t file_bytes = time->samples ? measurement->samples[time->samples - 1].file_bytes : 0;
    /* A pass of churn touches only part of its file. */
    double stored =
        file_bytes && !*measurement->is.values[PARAM_ITERATIONS] ? (double)file_bytes : NAN;
    csv_add_integer(out, time->samples);
    csv_add_integer(out, time->rounds);
    if (time->samples)
        csv_add_integer(out, measurement->is.pass_bytes);
    else
        add_if_known(out, measurement->is.pass_bytes);
    add_if_known(out, file_bytes);
    csv_add_number(out, (double)measurement->is.pass_bytes / stored);
    csv_add_number(out, time->typical_s);
    csv_add_number(out, time->mean_s);
    csv_add_number(out, time->worst_s);
    csv_add_number(out, measurement_mib_s(measurement, time->typical_s));
    csv_add_number(out, measurement_mib_s(measurement, time->high_s));
    csv_add_number(out, measurement_mib_s(measurement, time->low_s));
    csv_add_number(out, stored / (double)MIB / time->typical_s);
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        double sum = 0;
        for (int i = 0; i < time->samples; i++)
            sum += measurement->samples[i].stage_s[stage];
        csv_add_number(out, time->samples ? sum / time->samples : NAN);
    }
}

static void add_summary_row(struct text *out, const struct measurement *measurement,
                            double precision, const char *unrun)
{
    struct estimate time = measurement_estimate(measurement);
    struct strings warnings;
    measurement_all_warnings(measurement, &time, precision, &warnings);
    bool waiting = measurement->is.status == STATUS_OK && measurement->rounds_done == 0;
    add_case(out, measurement);
    csv_add_text(out, status_name(waiting ? STATUS_SKIPPED : measurement->is.status));
    csv_add_text(out, waiting ? unrun : measurement->is.reason);
    csv_add_text(out,
                 measurement_has_times(measurement) ? measurement->facts[FACT_VERIFIED] : "no");
    add_figures(out, measurement, &time);
    add_all(out, measurement->facts + FACT_VERIFIED + 1, FACT_COUNT - 1);
    add_warnings(out, &warnings);
    csv_end_row(out);
    strings_free(&warnings);
}

void rows_summary(struct text *out, const struct measurements *measurements, double precision,
                  const char *unrun)
{
    add_case_header(out);
    add_names(out, "status reason verified samples rounds bytes file_bytes ratio time_s mean_s "
                   "worst_s mib_s mib_s_lo mib_s_hi stored_mib_s");
    add_all(out, stage_names, STAGE_COUNT);
    add_all(out, fact_names + FACT_VERIFIED + 1, FACT_COUNT - 1);
    csv_add_text(out, "warnings");
    csv_end_row(out);
    for (size_t i = 0; i < measurements->count; i++)
        add_summary_row(out, measurements->items[i], precision, unrun);
}
