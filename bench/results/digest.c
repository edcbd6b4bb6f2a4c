#include "bench/results/digest.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 500, MOST_LINES = 20 };

static bool is_implied_throughout(const struct records *records, enum param_id id)
{
    for (size_t i = 0; i < records->count; i++)
        if (*records->items[i]->is.values[id] && !case_is_implied(&records->items[i]->is, id))
            return false;
    return true;
}

/* The one value of the cases that have any, or NULL if it varies. For a mapping or a label, having
 * none is a value too. */
static const char *common_value(const struct records *records, enum param_id id)
{
    const char *common = NULL;
    for (size_t i = 0; i < records->count; i++) {
        const char *value = records->items[i]->is.values[id];
        if (!*value && !empty_is_a_value(id))
            continue;
        if (common && value != common)
            return NULL;
        common = value;
    }
    return common ? common : "";
}

struct varying digest_varying(const struct records *records)
{
    struct varying varying;
    for (int id = 0; id < PARAM_COUNT; id++)
        varying.shown[id] = !common_value(records, id) && !is_implied_throughout(records, id);
    return varying;
}

void digest_add_columns(struct table *table, const struct varying *varying)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (varying->shown[id])
            table_add_column(table, params[id].name, params[id].most ? TABLE_RIGHT : TABLE_LEFT);
}

void digest_add_cells(struct table *table, const struct varying *varying,
                      const struct record *record)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (varying->shown[id])
            table_add(table, record->is.values[id]);
}

void digest_print_common(const struct records *records, const struct varying *varying, FILE *out)
{
    struct text line = {0};
    bool partly = false;
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *value = varying->shown[id] ? NULL : common_value(records, id);
        if (!value || !*value || is_implied_throughout(records, id) ||
            (equal(value, params[id].fallback) && id > PARAM_API && id != PARAM_DTYPE))
            continue;
        text_printf(&line, " %s=%s", params[id].name, value);
        for (size_t i = 0; i < records->count; i++)
            partly |= !*records->items[i]->is.values[id];
    }
    if (line.length)
        print_line(out, "%s%s:%s", records->count == 1 ? "Case" : "All cases",
                   partly ? ", where it applies" : "", text_string(&line));
    text_free(&line);
}

/* Counts equal keys, and remembers an example of each. Starts zeroed. */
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
    }
    tally->counts[place]++;
}

static void tally_print(struct tally *tally, const char *title, FILE *out)
{
    if (tally->examples.count)
        fprintf(out, "\n%s:\n", title);
    for (size_t i = 0; i < tally->examples.count && i < MOST_LINES; i++)
        print_line(out, "  %zu case%s: %s", tally->counts[i], plural(tally->counts[i]),
                   tally->examples.items[i]);
    if (tally->examples.count > MOST_LINES)
        fprintf(out, "  and %zu more reasons\n", tally->examples.count - MOST_LINES);
    map_free(&tally->places);
    strings_free(&tally->examples);
    free(tally->counts);
}

void digest_print_skips(const struct records *records, FILE *out)
{
    struct tally tally = {0};
    for (size_t i = 0; i < records->count; i++)
        if (status_is_skip(records->items[i]->is.status))
            tally_add(&tally, records->items[i]->is.reason, records->items[i]->is.reason);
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

static void add_figures(struct table *table, const struct record *record,
                        const struct estimate *time)
{
    double low = record_mib_s(record, time->high_s), high = record_mib_s(record, time->low_s);
    int64_t file_bytes = time->samples ? record->samples[time->samples - 1].file_bytes : 0;
    const char *filter = record->is.values[PARAM_FILTER];
    add_speed(table, record_mib_s(record, time->typical_s));
    if (isnan(low))
        table_add(table, "");
    else
        table_printf(table, "%.*f-%.*f", decimals(low), low, decimals(low), high);
    table_add(table, time->samples ? format_seconds(time->typical_s).text : "");
    if (file_bytes && *filter && !equal(filter, "none") && !*record->is.values[PARAM_ITERATIONS])
        table_printf(table, "%.2f", (double)record->is.pass_bytes / (double)file_bytes);
    else
        table_add(table, "");
    table_add(table, time->samples ? record->facts[FACT_VERIFIED] : "");
}

static void add_row(struct table *table, const struct varying *varying, const struct record *record,
                    double precision, struct tally *meanings)
{
    struct estimate time = record_estimate(record);
    struct strings warnings;
    struct text tags = {0};
    record_all_warnings(record, &time, precision, &warnings);
    for (size_t i = 0; i < warnings.count; i++) {
        char *tag = xformat("%.*s", (int)strcspn(warnings.items[i], ":"), warnings.items[i]);
        tally_add(meanings, tag, warnings.items[i]);
        text_separate(&tags, ", ");
        text_add(&tags, tag);
        free(tag);
    }
    if (table) {
        digest_add_cells(table, varying, record);
        table_add(table, status_name(record->is.status));
        add_figures(table, record, &time);
        table_add(table, text_string(&tags));
    }
    text_free(&tags);
    strings_free(&warnings);
}

static void print_failures(const struct records *records, const char *folder, FILE *out)
{
    size_t count = 0;
    for (size_t i = 0; i < records->count; i++) {
        const struct record *record = records->items[i];
        if (!status_is_failure(record->is.status) || ++count > MOST_LINES)
            continue;
        char *description = record_describe(record);
        fputs(count == 1 ? "\nFailed:\n" : "", out);
        print_line(out, "  %s  %s", record->is.id, description);
        print_line(out, "    %s: %s", status_name(record->is.status), record->is.reason);
        if (record->facts[FACT_LOG])
            print_line(out, "    log: %s/%s", folder, record->facts[FACT_LOG]);
        free(description);
    }
    if (count > MOST_LINES)
        fprintf(out, "  and %zu more\n", count - MOST_LINES);
}

static void print_counts(const struct records *records, FILE *out)
{
    size_t counts[STATUS_LEAK + 1] = {0};
    for (size_t i = 0; i < records->count; i++) {
        enum status status = records->items[i]->is.status;
        counts[status_is_skip(status) ? STATUS_SKIPPED : status]++;
    }
    fprintf(out, "\n%zu case%s: %zu ok", records->count, plural(records->count), counts[STATUS_OK]);
    for (int status = STATUS_SKIPPED; status <= STATUS_LEAK; status++)
        if (counts[status])
            fprintf(out, ", %zu %s", counts[status], status_name(status));
    fputs(".\n", out);
}

void digest_print(const struct records *records, double precision, const char *folder, FILE *out)
{
    struct varying varying = digest_varying(records);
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
    for (size_t i = 0, rows = 0; i < records->count; i++)
        if (!status_is_skip(records->items[i]->is.status))
            add_row(rows++ < MOST_ROWS ? &table : NULL, &varying, records->items[i], precision,
                    &meanings);
    digest_print_common(records, &varying, out);
    if (table.cells.count > table.column_count)
        table_print(&table, out);
    if (table.cells.count > table.column_count * MOST_ROWS)
        fprintf(out, "The table ends after %d rows; summary.csv has all.\n", MOST_ROWS);
    table_free(&table);
    tally_print(&meanings, "Warnings, with the first of each kind", out);
    digest_print_skips(records, out);
    print_failures(records, folder, out);
    print_counts(records, out);
}
