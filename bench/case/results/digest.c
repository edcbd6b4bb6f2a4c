#include "bench/case/results/digest.h"

#include "bench/case/results/result_list.h"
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

struct param_set digest_varying(const struct measurements *measurements)
{
    const char *const **values = xcalloc(measurements->count, sizeof *values);
    for (size_t i = 0; i < measurements->count; i++)
        values[i] = measurements->items[i]->is.values;
    struct param_set differing = params_differing(values, measurements->count);
    free(values);
    for (int id = 0; id < PARAM_COUNT; id++)
        differing.has[id] = differing.has[id] && !is_implied_throughout(measurements, id);
    return differing;
}

void digest_add_cells(struct table *table, const struct param_set *varying,
                      const struct measurement *measurement)
{
    const char *const *values = measurement->is.values;
    for (int id = 0; id < PARAM_COUNT; id++)
        if (varying->has[id])
            (params[id].most ? table_right : table_left)(
                table, params[id].name, arrays_differ_in(values, id) ? OWN_VALUES : values[id]);
}

void digest_print_common(const struct measurements *measurements, const struct param_set *varying,
                         FILE *out)
{
    struct text line = {0};
    bool partly = false;
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *value = varying->has[id] ? NULL : common_value(measurements, id);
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

/* Counts cases by a key, and keeps the line of the worst. Starts zeroed. */
struct census {
    struct map places;
    struct census_line {
        const char *text;
        double figure;
        size_t count;
    } * lines;
    size_t count;
};

static void census_add(struct census *census, const char *key, double figure, const char *text)
{
    size_t place = map_add(&census->places, key, census->count);
    struct census_line *line =
        place < census->count ? &census->lines[place] : APPEND(census->lines, census->count);
    if (!line->count++ || figure > line->figure)
        *line = (struct census_line){intern(text), figure, line->count};
}

static void census_print(struct census *census, const char *title, FILE *out)
{
    if (census->count)
        fprintf(out, "\n%s:\n", title);
    for (size_t i = 0; i < census->count && i < MOST_LINES; i++)
        print_wrapped(out, "  %zu case%s: %s", census->lines[i].count,
                      plural(census->lines[i].count), census->lines[i].text);
    if (census->count > MOST_LINES)
        fprintf(out, "  and %zu more reasons\n", census->count - MOST_LINES);
    map_free(&census->places);
    free(census->lines);
}

void digest_print_skips(const struct measurements *measurements, FILE *out)
{
    struct census skips = {0};
    for (size_t i = 0; i < measurements->count; i++)
        if (status_is_skip(measurements->items[i]->is.status))
            census_add(&skips, measurements->items[i]->is.reason, 0,
                       measurements->items[i]->is.reason);
    census_print(&skips, "Skipped", out);
}

/* With the decimals that suit `like`; "" for NAN. */
static struct label format_speed(double mib_s, double like)
{
    struct label label = {""};
    if (!isnan(mib_s))
        snprintf(label.text, sizeof label.text, "%.*f", (like < 100) + (like < 1) + (like < 0.1),
                 mib_s);
    return label;
}

static void add_figures(struct table *table, const struct result *result)
{
    const double *number = result->summary.number;
    double mib_s = number[METRIC_MIB_S], low = number[METRIC_MIB_S_LO];
    double ratio = result_ratio(result);
    bool timed = result->time.samples;
    table_left(table, "status", status_name(result->status));
    table_right(table, "MiB/s", format_speed(mib_s, mib_s).text);
    table_right(table, "95% interval",
                isnan(low) ? ""
                           : intern_format("%s-%s", format_speed(low, low).text,
                                           format_speed(number[METRIC_MIB_S_HI], low).text));
    table_right(table, "time", timed ? format_seconds(number[METRIC_TIME_S]).text : "");
    table_right(table, "ratio", isnan(ratio) ? "" : intern_format("%.2f", ratio));
    table_left(table, "verified", timed ? result->verified : "");
    table_left(table, "warnings", warning_tags(&(struct result_list){&result, 1}));
    table_end_row(table);
}

static void add_row(struct table *table, const struct param_set *varying,
                    const struct measurement *measurement, double precision,
                    struct census *meanings)
{
    struct result result = measurement_result(measurement, precision);
    for (size_t i = 0; i < result.warnings.count; i++) {
        const struct warning *warning = &result.warnings.items[i];
        census_add(meanings, warning->tag, warning->figure,
                   intern_format("%s: %s", warning->tag, warning->text));
    }
    if (table) {
        digest_add_cells(table, varying, measurement);
        add_figures(table, &result);
    }
    result_free(&result);
}

static void print_failures(const struct measurements *measurements, const char *folder, FILE *out)
{
    size_t count = 0;
    for (size_t i = 0; i < measurements->count; i++) {
        const struct measurement *measurement = measurements->items[i];
        if (!status_is_failure(measurement->is.status) || ++count > MOST_LINES)
            continue;
        fputs(count == 1 ? "\nFailed:\n" : "", out);
        print_wrapped(out, "  %s  %s", measurement->is.id, measurement_describe(measurement));
        print_wrapped(out, "    %s: %s", status_name(measurement->is.status),
                      measurement->is.reason);
        if (measurement->facts[METRIC_LOG])
            print_line(out, "    log: %s/%s", folder, measurement->facts[METRIC_LOG]);
    }
    if (count > MOST_LINES)
        fprintf(out, "  and %zu more\n", count - MOST_LINES);
}

static void print_counts(const struct measurements *measurements, FILE *out)
{
    size_t counts[STATUS_LEAK + 1] = {0}, unstable = 0;
    for (size_t i = 0; i < measurements->count; i++) {
        enum status status = measurements->items[i]->is.status;
        if (status == STATUS_OK && has_failed(status, &measurements->items[i]->warnings))
            unstable++;
        else
            counts[status_is_skip(status) ? STATUS_SKIPPED : status]++;
    }
    fprintf(out, "\n%zu case%s: %zu ok", measurements->count, plural(measurements->count),
            counts[STATUS_OK]);
    for (int status = STATUS_SKIPPED; status <= STATUS_LEAK; status++)
        if (counts[status])
            fprintf(out, ", %zu %s", counts[status], status_name(status));
    fprintf(out, unstable ? ", %zu unstable.\n" : ".\n", unstable);
}

void digest_print(const struct measurements *measurements, double precision, const char *folder,
                  FILE *out)
{
    struct param_set varying = digest_varying(measurements);
    struct table table = {0};
    struct census meanings = {0};
    for (size_t i = 0, rows = 0; i < measurements->count; i++)
        if (!status_is_skip(measurements->items[i]->is.status))
            add_row(rows++ < MOST_ROWS ? &table : NULL, &varying, measurements->items[i], precision,
                    &meanings);
    digest_print_common(measurements, &varying, out);
    table_print(&table, out);
    if (table.cells.count > table.column_count * MOST_ROWS)
        print_wrapped(out, "The table ends after %d rows; summary.csv has all.", MOST_ROWS);
    table_free(&table);
    census_print(&meanings, "Warnings, with the worst of each kind", out);
    digest_print_skips(measurements, out);
    print_failures(measurements, folder, out);
    print_counts(measurements, out);
}
