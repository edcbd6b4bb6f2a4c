#include "bench/results/record.h"

#include "base/checked.h"
#include "base/memory.h"
#include "base/warning.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOISY_SPREAD 0.3
#define SAME_FILE_SIZE 0.05
#define SHORTEST_SAMPLE_SECONDS 1e-3

const char *const fact_names[FACT_COUNT] = {
    "verified",
    "peak_rss_bytes",
    "growth_bytes_per_iter",
    "nodes_used",
    "io_used",
    "pml_used",
    "btl_used",
    "fcoll_used",
    "files_used",
    "chunk_used",
    "stripe_count_used",
    "stripe_size_used",
    "fs_type",
    "file",
    "log",
};

void records_add(struct records *records, struct record *record)
{
    *APPEND(records->items, records->count) = record;
}

void record_free(struct record *record)
{
    strings_free(&record->warnings);
    free(record->samples);
    free(record);
}

bool record_is_measured(const struct record *record)
{
    return (record->is.status == STATUS_OK || record->is.status == STATUS_LEAK) &&
           record->rounds_done > 0;
}

bool record_is_pending(const struct record *record)
{
    return record->is.status == STATUS_OK && record->rounds_done < record->rounds_wanted &&
           !record->held_back;
}

int record_unverified_samples(const struct record *record)
{
    size_t count = record->sample_count;
    while (count && record->samples[count - 1].round > record->rounds_done)
        count--;
    return (int)(record->sample_count - count);
}

struct estimate record_estimate(const struct record *record)
{
    size_t count = record->sample_count - (size_t)record_unverified_samples(record);
    if (!record_is_measured(record))
        count = 0;
    struct timing *timings = xcalloc(count, sizeof *timings);
    for (size_t i = 0; i < count; i++)
        timings[i] = (struct timing){record->samples[i].round, record->samples[i].total_s};
    struct estimate estimate = estimate_time(timings, count);
    free(timings);
    return estimate;
}

double record_mib_s(const struct record *record, double seconds)
{
    return record->is.pass_bytes ? (double)record->is.pass_bytes / (double)MIB / seconds : NAN;
}

void record_set_status(struct record *record, enum status status, const char *reason)
{
    record->is.status = status;
    record->is.reason = intern(reason);
}

static void add_warning(struct strings *warnings, char *text)
{
    size_t tag = strcspn(text, ":") + 1;
    for (size_t i = 0; i < warnings->count; i++)
        if (strncmp(warnings->items[i], text, tag) == 0)
            return;
    for (char *separator = text; (separator = strstr(separator, WARNING_SEPARATOR));)
        *separator = ',';
    strings_add(warnings, text);
}

void record_warn(struct record *record, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    add_warning(&record->warnings, text);
}

void record_set_fact(struct record *record, enum fact fact, const char *value)
{
    const char *old = record->facts[fact];
    bool says_what_ran = fact >= FACT_IO && fact <= FACT_FS_TYPE;
    if (says_what_ran && record->rounds_done && old && !equal(old, value) &&
        !equal(old, UNVERIFIED) && !equal(value, UNVERIFIED))
        record_warn(record, WARN_MIXED ": %s changed from %s to %s in round %d", fact_names[fact],
                    old, value, record->rounds_done + 1);
    record->facts[fact] = intern(value);
}

void record_add_sample(struct record *record, const struct sample *sample)
{
    double first = record->rounds_done ? (double)record->samples[0].file_bytes : 0;
    double now = (double)sample->file_bytes;
    if (first > 0 && fabs(now - first) > SAME_FILE_SIZE * first)
        record_warn(record, WARN_MIXED ": the file's size changed from %s to %s in round %d",
                    format_bytes(first).text, format_bytes(now).text, sample->round);
    *APPEND(record->samples, record->sample_count) = *sample;
}

void record_all_warnings(const struct record *record, const struct estimate *estimate,
                         double precision, struct strings *warnings)
{
    struct record copy = {0};
    strings_extend(&copy.warnings, &record->warnings);
    double passes = fmax(1, strtod(record->is.values[PARAM_ITERATIONS], NULL));
    if (estimate->samples && !estimate_has_interval(estimate))
        record_warn(&copy, WARN_FEW_ROUNDS ": an interval needs %d rounds",
                    LEAST_ROUNDS_FOR_INTERVAL);
    else if (precision > 0 && estimate->margin > precision)
        record_warn(&copy, WARN_FEW_ROUNDS ": %d rounds gave a precision of %.0f%%, not %.3g%%",
                    estimate->rounds, 100 * estimate->margin, 100 * precision);
    if (estimate_has_interval(estimate) && estimate->spread > NOISY_SPREAD)
        record_warn(&copy, WARN_NOISY ": launches spread by %.0f%%", 100 * estimate->spread);
    if (estimate->typical_s * passes < SHORTEST_SAMPLE_SECONDS)
        record_warn(&copy, WARN_SHORT ": a sample of under %s is mostly latency and jitter",
                    format_seconds(SHORTEST_SAMPLE_SECONDS).text);
    *warnings = copy.warnings;
}

char *record_describe(const struct record *record)
{
    const char *const *values = record->is.values;
    struct text text = {0};
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (!*values[id] || (equal(values[id], params[id].fallback) && id > PARAM_API) ||
            case_is_implied(&record->is, id))
            continue;
        text_separate(&text, " ");
        text_printf(&text, "%s=%s", params[id].name, values[id]);
    }
    return text_take(&text);
}
