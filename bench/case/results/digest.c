#include "bench/case/results/digest.h"

#include "bench/case/params/param_set.h"
#include "bench/case/results/reader.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 500, MOST_LINES = 20 };

static bool is_implied_throughout(const struct measurements *measurements, enum param_id id)
{
    for (size_t i = 0; i < measurements->count; i++)
        if (*measurements->items[i]->is.values[id] &&
            !case_is_implied(&measurements->items[i]->is, id))
            return false;
    return true;
}

/* The one value of the cases that have any, or NULL if it varies. For a mapping or a label, having
 * none is a value too. */
static const char *common_value(const struct measurements *measurements, enum param_id id)
{
    const char *common = NULL;
    for (size_t i = 0; i < measurements->count; i++) {
        const char *const *values = measurements->items[i]->is.values, *value = values[id];
        bool arrays_differ = *values[PARAM_WORKLOAD] && params[id].flags & PARAM_ARRAY;
        if (!*value && !empty_is_a_value(id) && !arrays_differ)
            continue;
        if (common && value != common)
            return NULL;
        common = value;
    }
    return common ? common : "";
}

struct varying digest_varying(const struct measurements *measurements)
{
    const char *const **values = xcalloc(measurements->count, sizeof *values);
    for (size_t i = 0; i < measurements->count; i++)
        values[i] = measurements->items[i]->is.values;
    struct param_set differing = params_differing(values, measurements->count);
    free(values);
    struct varying varying;
    for (int id = 0; id < PARAM_COUNT; id++)
        varying.shown[id] = differing.has[id] && !is_implied_throughout(measurements, id);
    return varying;
}

void digest_add_columns(struct table *table, const struct varying *varying)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (varying->shown[id])
            table_add_column(table, params[id].name, params[id].most ? TABLE_RIGHT : TABLE_LEFT);
}

void digest_add_cells(struct table *table, const struct varying *varying,
                      const struct measurement *measurement)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (varying->shown[id])
            table_add(table, arrays_differ_in(measurement->is.values, id)
                                 ? OWN_VALUES
                                 : measurement->is.values[id]);
}

void digest_print_common(const struct measurements *measurements, const struct varying *varying,
                         FILE *out)
{
    struct text line = {0};
    bool partly = false;
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *value = varying->shown[id] ? NULL : common_value(measurements, id);
        if (!value || !*value || is_implied_throughout(measurements, id) ||
            (equal(value, params[id].default_value) && id > PARAM_API && id != PARAM_DTYPE &&
             !case_has(&measurements->items[0]->is, id)))
            continue;
        text_printf(&line, " %s=%s", params[id].name, value);
        for (size_t i = 0; i < measurements->count; i++)
            partly |= !*measurements->items[i]->is.values[id];
    }
    if (line.length)
        print_wrapped(out, "%s%s:%s", measurements->count == 1 ? "Case" : "All cases",
                      partly ? ", where it applies" : "", text_string(&line));
    text_free(&line);
}

/* Counts equal keys, and remembers the worst example of each. Starts zeroed. */
struct tally {
    struct map places;
    struct strings examples;
    size_t *counts;
};

static void tally_add(struct tally *tally, const char *key, const char *example)
{
    size_t count = tally->examples.count, place = map_add(&tally->places, key, count);
    if (place == count) {
        APPEND(tally->counts, count);
        strings_add(&tally->examples, example);
    } else if (warning_severity(example) > warning_severity(tally->examples.items[place])) {
        free(tally->examples.items[place]);
        tally->examples.items[place] = xstrdup(example);
    }
    tally->counts[place]++;
}

static void tally_print(struct tally *tally, const char *title, FILE *out)
{
    if (tally->examples.count)
        fprintf(out, "\n%s:\n", title);
    for (size_t i = 0; i < tally->examples.count && i < MOST_LINES; i++)
        print_wrapped(out, "  %zu case%s: %s", tally->counts[i], plural(tally->counts[i]),
                      tally->examples.items[i]);
    if (tally->examples.count > MOST_LINES)
        fprintf(out, "  and %zu more reasons\n", tally->examples.count - MOST_LINES);
    map_free(&tally->places);
    strings_free(&tally->examples);
    free(tally->counts);
}

void digest_print_skips(const struct measurements *measurements, FILE *out)
{
    struct tally tally = {0};
    for (size_t i = 0; i < measurements->count; i++)
        if (status_is_skip(measurements->items[i]->is.status))
            tally_add(&tally, measurements->items[i]->is.reason, measurements->items[i]->is.reason);
    tally_print(&tally, "Skipped", out);
}

static int decimals(double mib_s)
{
    return (mib_s < 100) + (mib_s < 1) + (mib_s < 0.1);
}

static void add_speed(struct table *table, double mib_s)
{
    if (isnan(mib_s))
        table_add(table, "");
    else
        table_printf(table, "%.*f", decimals(mib_s), mib_s);
}

static void add_figures(struct table *table, const struct measurement *measurement,
                        const struct estimate *time)
{
    struct metric_row row = measurement_figures(measurement, time);
    double low = row.number[METRIC_MIB_S_LO], high = row.number[METRIC_MIB_S_HI];
    add_speed(table, row.number[METRIC_MIB_S]);
    if (isnan(low))
        table_add(table, "");
    else
        table_printf(table, "%.*f-%.*f", decimals(low), low, decimals(low), high);
    table_add(table, time->samples ? format_seconds(row.number[METRIC_TIME_S]).text : "");
    if (!isnan(row.number[METRIC_RATIO]) && filter_used(measurement->is.values, &row))
        table_printf(table, "%.2f", row.number[METRIC_RATIO]);
    else
        table_add(table, "");
    table_add(table, time->samples ? row.text[METRIC_VERIFIED] : "");
}

static void add_row(struct table *table, const struct varying *varying,
                    const struct measurement *measurement, double precision, struct tally *meanings)
{
    struct estimate time = measurement_estimate(measurement);
    struct strings warnings;
    struct text tags = {0};
    measurement_all_warnings(measurement, &time, precision, &warnings);
    for (size_t i = 0; i < warnings.count; i++) {
        char *tag = xformat("%.*s", (int)strcspn(warnings.items[i], ":"), warnings.items[i]);
        tally_add(meanings, tag, warnings.items[i]);
        text_separate(&tags, ", ");
        text_add(&tags, tag);
        free(tag);
    }
    if (table) {
        digest_add_cells(table, varying, measurement);
        table_add(table, status_name(measurement->is.status));
        add_figures(table, measurement, &time);
        table_add(table, text_string(&tags));
    }
    text_free(&tags);
    strings_free(&warnings);
}

static void print_failures(const struct measurements *measurements, const char *folder, FILE *out)
{
    size_t count = 0;
    for (size_t i = 0; i < measurements->count; i++) {
        const struct measurement *measurement = measurements->items[i];
        if (!status_is_failure(measurement->is.status) || ++count > MOST_LINES)
            continue;
        char *description = measurement_describe(measurement);
        fputs(count == 1 ? "\nFailed:\n" : "", out);
        print_wrapped(out, "  %s  %s", measurement->is.id, description);
        print_wrapped(out, "    %s: %s", status_name(measurement->is.status),
                      measurement->is.reason);
        if (measurement->facts[METRIC_LOG])
            print_line(out, "    log: %s/%s", folder, measurement->facts[METRIC_LOG]);
        free(description);
    }
    if (count > MOST_LINES)
        fprintf(out, "  and %zu more\n", count - MOST_LINES);
}

static void print_counts(const struct measurements *measurements, FILE *out)
{
    size_t counts[STATUS_LEAK + 1] = {0};
    for (size_t i = 0; i < measurements->count; i++) {
        enum status status = measurements->items[i]->is.status;
        counts[status_is_skip(status) ? STATUS_SKIPPED : status]++;
    }
    fprintf(out, "\n%zu case%s: %zu ok", measurements->count, plural(measurements->count),
            counts[STATUS_OK]);
    for (int status = STATUS_SKIPPED; status <= STATUS_LEAK; status++)
        if (counts[status])
            fprintf(out, ", %zu %s", counts[status], status_name(status));
    fputs(".\n", out);
}

void digest_print(const struct measurements *measurements, double precision, const char *folder,
                  FILE *out)
{
    struct varying varying = digest_varying(measurements);
    struct table table = {0};
    struct tally meanings = {0};
    digest_add_columns(&table, &varying);
    table_add_column(&table, "status", TABLE_LEFT);
    table_add_column(&table, "MiB/s", TABLE_RIGHT);
    table_add_column(&table, "95% interval", TABLE_RIGHT);
    table_add_column(&table, "time", TABLE_RIGHT);
    table_add_column(&table, "ratio", TABLE_RIGHT);
    table_add_column(&table, "verified", TABLE_LEFT);
    table_add_column(&table, "warnings", TABLE_LEFT);
    for (size_t i = 0, rows = 0; i < measurements->count; i++)
        if (!status_is_skip(measurements->items[i]->is.status))
            add_row(rows++ < MOST_ROWS ? &table : NULL, &varying, measurements->items[i], precision,
                    &meanings);
    digest_print_common(measurements, &varying, out);
    if (table.cells.count > table.column_count)
        table_print(&table, out);
    if (table.cells.count > table.column_count * MOST_ROWS)
        print_wrapped(out, "The table ends after %d rows; summary.csv has all.", MOST_ROWS);
    table_free(&table);
    tally_print(&meanings, "Warnings, with the worst of each kind", out);
    digest_print_skips(measurements, out);
    print_failures(measurements, folder, out);
    print_counts(measurements, out);
}
