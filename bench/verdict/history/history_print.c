#include "bench/verdict/history/history_print.h"

#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "bench/verdict/compare/differences.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MARKED_RUNS = 30, MOST_CASES_LISTED = 10 };

/* Its folder, and its start to the minute. */
static const char *describe_run(const struct history *history, size_t run)
{
    const char *started = history->runs[run].started_utc;
    if (strlen(started) < strlen("2026-01-05T09:30"))
        return folder_of(history, run);
    return intern_format("%s (%.10s %.5s UTC)", folder_of(history, run), started, started + 11);
}

static struct param_set telling_params(const struct history *history)
{
    struct result_list cases = {0};
    for (size_t i = 0; i < history->count; i++)
        result_list_add(&cases, history->tracks[i].entries[0].result);
    struct param_set varying = varying_params(&cases);
    result_list_free(&cases);
    return varying;
}

static const char *describe_shift(const struct history *history, const struct history_entry *entry)
{
    struct text text = {0};
    text_printf(&text, "%s by %.2f times", change_name(entry->speed_change),
                fmax(entry->shift, 1 / entry->shift));
    if (entry->found_in != entry->run)
        text_printf(&text, ", as %s showed", folder_of(history, entry->found_in));
    if (!entry->point->shifted)
        text_add(&text, ", which is back at its earlier level");
    if (entry->point->passing)
        text_add(&text, "; it did not last");
    return intern_text(&text);
}

/* What one run changed. */
struct news {
    struct strings sentences;
    struct pairs pairs; /* each changed case, and its run before */
    size_t run_before;
};

static void add_news(const struct history *history, const struct track *track,
                     const struct history_entry *entry, struct param_set telling, struct news *news)
{
    const struct result *result = entry->result;
    const struct history_entry *before = entry_before(track, entry);
    const char *values = describe_values(result->values, telling);
    const char *name = intern_format("%s%s%s", result->id, *values ? " " : "", values);
    size_t count = news->sentences.count;
    if (entry->status_change == CHANGE_FAILED)
        strings_printf(&news->sentences, "%s: failed with %s", name, result_outcome(result));
    if (entry->status_change == CHANGE_FIXED)
        strings_printf(&news->sentences, "%s: fixed, after %s", name,
                       result_outcome(before->result));
    if (entry_is_new_skip(track, entry))
        strings_printf(&news->sentences, "%s: %s", name, result_outcome(result));
    if (entry->speed_change)
        strings_printf(&news->sentences, "%s: %s", name, describe_shift(history, entry));
    if (news->sentences.count == count)
        return;
    if (before)
        *APPEND(news->pairs.items, news->pairs.count) =
            (struct pair){.sides = {before->result, result}};
    size_t run_before = before ? before->run : entry->run - 1;
    news->run_before = run_before > news->run_before ? run_before : news->run_before;
}

/* For each run. */
static struct news *gather_news(const struct history *history)
{
    struct news *news = xcalloc(history->run_count, sizeof *news);
    struct param_set telling = telling_params(history);
    for (const struct track *track = history->tracks; track < history->tracks + history->count;
         track++)
        for (const struct history_entry *entry = track->entries;
             entry < track->entries + track->count; entry++)
            if (entry_change(entry) || entry_is_new_skip(track, entry))
                add_news(history, track, entry, telling, &news[entry->run]);
    return news;
}

static struct differences differences_of(const struct history *history, size_t run,
                                         const struct news *news)
{
    return find_differences(history->runs[news->run_before].results, history->runs[run].results,
                            &news->pairs);
}

static void news_free(struct news *news)
{
    strings_free(&news->sentences);
    free(news->pairs.items);
}

static char mark_of(const struct history_entry *entry)
{
    if (result_has_failed(entry->result))
        return 'X';
    if (entry->speed_change)
        return entry->speed_change == CHANGE_SLOWER ? 'v' : '^';
    return status_is_skip(entry->result->status) ? 's' : '.';
}

static const char *marks_of(const struct history *history, const struct track *track)
{
    size_t shown = history->run_count < MARKED_RUNS ? history->run_count : MARKED_RUNS;
    size_t first = history->run_count - shown;
    char marks[MARKED_RUNS + 1] = {0};
    memset(marks, '-', shown);
    for (size_t i = 0; i < track->count; i++)
        if (track->entries[i].run >= first)
            marks[track->entries[i].run - first] = mark_of(&track->entries[i]);
    return intern(marks);
}

static const char *format_known(const char *format, double number)
{
    return isnan(number) ? "" : intern_format(format, number);
}

static void print_cases(const struct history *history, FILE *out)
{
    struct param_set telling = telling_params(history);
    struct table table = {0};
    for (const struct track *track = history->tracks; track < history->tracks + history->count;
         track++) {
        const struct result *result = track->entries[track->count - 1].result;
        const struct history_entry *newest = newest_entry(history, track);
        const struct point *point = newest ? newest->point : NULL;
        double mib_s = point ? result_mib_s(result) : NAN;
        table_left(&table, "case", result->id);
        table_left(&table, "runs", marks_of(history, track));
        table_right(&table, "MiB/s", format_known(mib_s < 100 ? "%.3g" : "%.0f", mib_s));
        table_right(&table, "time",
                    point && isnan(mib_s) ? format_seconds(result->time.typical_s).text : "");
        table_right(&table, "speed-up", format_known("%.2f", point ? point->speedup : NAN));
        table_right(&table, "drift",
                    format_known("%.0f%%", point ? 100 * sqrt(point->drift) : NAN));
        for (int id = 0; id < PARAM_COUNT; id++)
            if (telling.has[id])
                table_left(&table, params[id].name, result->values[id]);
        table_end_row(&table);
    }
    table_print(&table, out);
    table_free(&table);
    fputc('\n', out);
    print_wrapped(out, "Runs%s: . ok, v slower, ^ faster, X failed, s skipped, - absent.",
                  history->run_count > MARKED_RUNS ? intern_format(", the last %d", MARKED_RUNS)
                                                   : "");
    print_wrapped(out, "The figures are the newest run's. Its speed-up is over the runs since the "
                       "case last changed.");
}

void history_print(const struct history *history, FILE *out)
{
    if (history->run_count > 1)
        print_wrapped(out, "%zu runs, from %s to %s.", history->run_count, describe_run(history, 0),
                      describe_run(history, history->run_count - 1));
    print_cases(history, out);
    struct news *all = gather_news(history);
    for (size_t run = 0; run < history->run_count; run++) {
        struct news *news = &all[run];
        if (!news->sentences.count)
            continue;
        fputc('\n', out);
        print_wrapped(out, "Changed in %s:", describe_run(history, run));
        for (size_t i = 0; i < news->sentences.count && i < MOST_CASES_LISTED; i++)
            print_wrapped(out, "  %s", news->sentences.items[i]);
        if (news->sentences.count > MOST_CASES_LISTED)
            fprintf(out, "  and %zu more, which --csv lists\n",
                    news->sentences.count - MOST_CASES_LISTED);
        print_wrapped(out, "Against %s:", describe_run(history, news->run_before));
        struct differences differences = differences_of(history, run, news);
        differences_print(&differences, out);
        free(differences.items);
        news_free(news);
    }
    free(all);
    fputc('\n', out);
}

static void add_count(struct strings *parts, size_t count, const char *state)
{
    if (count)
        strings_printf(parts, "%zu case%s %s", count, plural(count), state);
}

static const char *conclude(const struct history *history)
{
    const struct night *night = &history->newest;
    size_t last = history->run_count - 1;
    struct strings found = {0}, lasting = {0};
    for (enum change change = CHANGE_SLOWER; change < CHANGE_COUNT; change++)
        add_count(&found, night->changes[change], change_name(change));
    add_count(&found, night->skipped, "newly skipped");
    add_count(&lasting, night->still_slower, "slower since an earlier run");
    add_count(&lasting, night->failing - night->changes[CHANGE_FAILED],
              last ? "failing, though not newly" : "failing");
    add_count(&lasting, night->absent, "fewer than the run before");
    struct text text = {0};
    if (last == 0)
        add_sentence(&text, "There is only one run, %s, so nothing can have changed.",
                     folder_of(history, last));
    else
        add_sentence(&text, "The newest run, %s, shows %s.", folder_of(history, last),
                     found.count ? join_words(&found, "and", CHANGE_COUNT) : "no new change");
    if (night->first_run < last)
        add_sentence(&text, "That began in %s.", folder_of(history, night->first_run));
    if (lasting.count)
        add_sentence(&text, "It has %s.", join_words(&lasting, "and", CHANGE_COUNT));
    if (night->young)
        add_sentence(&text,
                     "The speed of %zu case%s is not judged yet: that takes %d earlier runs. For "
                     "two runs, use bench compare OLD NEW.",
                     night->young, plural(night->young), LEAST_EARLIER_RUNS);
    return intern_text(&text);
}

void history_print_conclusion(const struct history *history, FILE *out)
{
    print_wrapped(out, "%s", conclude(history));
    fprintf(out, "history: runs=%zu cases=%zu", history->run_count,
            history->runs[history->run_count - 1].cases->count);
    for (enum change change = CHANGE_SLOWER; change < CHANGE_COUNT; change++)
        fprintf(out, " %s=%zu", change_name(change), history->newest.changes[change]);
    fprintf(out, " skipped=%zu failing=%zu\n", history->newest.skipped, history->newest.failing);
}

static void export_entry(const struct history *history, const struct history_entry *entry,
                         struct export *export)
{
    static const struct point no_times = {.speedup = NAN, .margin = NAN, .drift = NAN};
    const struct result *result = entry->result;
    const struct point *point = entry->point ? entry->point : &no_times;
    export_text(export, "case", result->id);
    export_text(export, "run", folder_of(history, entry->run));
    export_text(export, "started_utc", history->runs[entry->run].started_utc);
    export_text(export, "status", status_name(result->status));
    export_number(export, "mib_s", result_mib_s(result));
    export_number(export, "speedup", point->speedup);
    export_text(export, "change", change_name(entry_change(entry)));
    export_text(export, "found_in",
                entry_change(entry)
                    ? folder_of(history, entry->status_change ? entry->run : entry->found_in)
                    : "");
    export_number(export, "speedup_lo", point->speedup / point->margin);
    export_number(export, "speedup_hi", point->speedup * point->margin);
    export_number(export, "drift", sqrt(point->drift));
    export_number(export, "time_s", result->time.typical_s);
    export_text(export, "reason", result->reason);
    const char *run_id = node_text(history->runs[entry->run].results->manifest, "id");
    export_text(export, "run_id", run_id ? run_id : "");
    export_integer(export, "run_index", (int64_t)history->runs[entry->run].index);
    for (int id = 0; id < PARAM_COUNT; id++)
        export_text(export, params[id].name, result->values[id]);
    export_end_row(export);
}

static void export_entries(const struct history *history, struct export *export)
{
    for (size_t i = 0; i < history->count; i++)
        for (size_t j = 0; j < history->tracks[i].count; j++)
            export_entry(history, &history->tracks[i].entries[j], export);
}

void history_add_csv(const struct history *history, struct text *csv)
{
    export_entries(history, &(struct export){.out = csv});
}

static void open_run(const struct history *history, size_t run, struct text *json)
{
    json_open(json, NULL, "{");
    json_text(json, "run", folder_of(history, run));
    json_integer(json, "run_index", (int64_t)history->runs[run].index);
    json_text(json, "started_utc", history->runs[run].started_utc);
}

static void add_changes(const struct history *history, struct text *json)
{
    struct news *all = gather_news(history);
    json_open(json, "changes", "[");
    for (size_t run = 0; run < history->run_count; run++) {
        struct news *news = &all[run];
        if (!news->sentences.count)
            continue;
        open_run(history, run, json);
        json_text(json, "run_before", folder_of(history, news->run_before));
        json_strings(json, "sentences", &news->sentences);
        struct differences differences = differences_of(history, run, news);
        differences_add_json(&differences, json, "differences");
        free(differences.items);
        json_close(json, "}");
        news_free(news);
    }
    json_close(json, "]");
    free(all);
}

void history_add_json(const struct history *history, struct text *json)
{
    json_open(json, "runs", "[");
    for (size_t run = 0; run < history->run_count; run++) {
        open_run(history, run, json);
        json_close(json, "}");
    }
    json_close(json, "]");
    json_open(json, "rows", "[");
    export_entries(history, &(struct export){.out = json, .json = true});
    json_close(json, "]");
    add_changes(history, json);
    json_integer(json, "failing", (int64_t)history->newest.failing);
    json_text(json, "conclusion", conclude(history));
}
