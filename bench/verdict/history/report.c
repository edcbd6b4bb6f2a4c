#include "bench/verdict/history/report.h"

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

static const char *folder_of(const struct history *history, size_t run)
{
    return history->runs[run].results->folder;
}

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

static const char *describe_shift(const struct history *history, const struct entry *entry)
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
    const char *kept = intern(text_string(&text));
    text_free(&text);
    return kept;
}

/* What one run changed. */
struct news {
    struct strings sentences;
    struct comparison pairs; /* each changed case, and its run before */
    size_t run_before;
};

static void add_news(const struct history *history, const struct track *track,
                     const struct entry *entry, struct param_set telling, struct news *news)
{
    const struct result *result = entry->result;
    const struct entry *before = entry_before(track, entry);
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
        *APPEND(news->pairs.findings, news->pairs.count) =
            (struct finding){.baseline = before->result, .other = result};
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
        for (const struct entry *entry = track->entries; entry < track->entries + track->count;
             entry++)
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
    free(news->pairs.findings);
}

static char mark_of(const struct entry *entry)
{
    if (result_has_failed(entry->result))
        return 'X';
    if (entry->speed_change)
        return entry->speed_change == CHANGE_SLOWER ? 'v' : '^';
    return status_is_skip(entry->result->status) ? 's' : '.';
}

static void add_marks(const struct history *history, const struct track *track, struct table *table)
{
    size_t shown = history->run_count < MARKED_RUNS ? history->run_count : MARKED_RUNS;
    size_t first = history->run_count - shown;
    char marks[MARKED_RUNS + 1] = {0};
    memset(marks, '-', shown);
    for (size_t i = 0; i < track->count; i++)
        if (track->entries[i].run >= first)
            marks[track->entries[i].run - first] = mark_of(&track->entries[i]);
    table_add(table, marks);
}

static void add_number(struct table *table, const char *format, double number)
{
    table_add(table, isnan(number) ? "" : intern_format(format, number));
}

static void print_cases(const struct history *history, FILE *out)
{
    struct param_set telling = telling_params(history);
    struct table table = {0};
    table_add_column(&table, "case", TABLE_LEFT);
    table_add_column(&table, "runs", TABLE_LEFT);
    static const char *const figures[] = {"MiB/s", "time", "speed-up", "drift"};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        table_add_column(&table, figures[i], TABLE_RIGHT);
    for (int id = 0; id < PARAM_COUNT; id++)
        if (telling.has[id])
            table_add_column(&table, params[id].name, TABLE_LEFT);
    for (const struct track *track = history->tracks; track < history->tracks + history->count;
         track++) {
        const struct result *result = track->entries[track->count - 1].result;
        const struct entry *newest = newest_entry(history, track);
        const struct point *point = newest ? newest->point : NULL;
        double mib_s = point ? result_mib_s(result) : NAN;
        table_add(&table, result->id);
        add_marks(history, track, &table);
        add_number(&table, mib_s < 100 ? "%.3g" : "%.0f", mib_s);
        table_add(&table, point && isnan(mib_s) ? format_seconds(result->time.typical_s).text : "");
        add_number(&table, "%.2f", point ? point->speedup : NAN);
        add_number(&table, "%.0f%%", point ? 100 * sqrt(point->drift) : NAN);
        for (int id = 0; id < PARAM_COUNT; id++)
            if (telling.has[id])
                table_add(&table, result->values[id]);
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

/* Whether the newest run lacks a case of the run before, because its Lustre is gone. */
static bool is_newly_lost(const struct history *history, const struct track *track)
{
    const struct entry *last = &track->entries[track->count - 1];
    return last->run + 2 == history->run_count &&
           has_lost_lustre(last->result, history->runs[last->run + 1].cases);
}

/* What the newest run has shown. */
struct tally {
    size_t changes[CHANGE_COUNT], skipped;
    size_t young;                       /* cases with too few earlier runs to judge their speed */
    size_t still_slower, still_failing; /* since an earlier run */
    size_t absent;                      /* cases that the run before had */
    size_t first_run;                   /* in which one of the changes began */
};

static struct tally tally_newest(const struct history *history)
{
    size_t last = history->run_count - 1;
    struct tally tally = {.first_run = last};
    for (const struct track *track = history->tracks; track < history->tracks + history->count;
         track++) {
        const struct entry *newest = newest_entry(history, track), *shift = track_last_shift(track);
        tally.absent += track->entries[track->count - 1].run + 1 == last;
        tally.skipped += is_newly_lost(history, track);
        if (!newest)
            continue;
        for (const struct entry *entry = track->entries; entry <= newest; entry++) {
            if (entry->speed_change && entry->found_in == last) {
                tally.changes[entry->speed_change]++;
                tally.first_run = entry->run < tally.first_run ? entry->run : tally.first_run;
            }
        }
        tally.changes[newest->status_change]++;
        tally.skipped += entry_is_new_skip(track, newest);
        tally.young += newest->point && isnan(newest->point->drift);
        tally.still_slower += newest->point && shift && shift->speed_change == CHANGE_SLOWER &&
                              shift->found_in < last;
        tally.still_failing += result_has_failed(newest->result) && !newest->status_change;
    }
    return tally;
}

static void add_count(struct strings *parts, size_t count, const char *state)
{
    if (count)
        strings_printf(parts, "%zu case%s %s", count, plural(count), state);
}

static const char *conclude(const struct history *history, const struct tally *tally)
{
    size_t last = history->run_count - 1;
    struct strings found = {0}, lasting = {0};
    for (enum change change = CHANGE_SLOWER; change < CHANGE_COUNT; change++)
        add_count(&found, tally->changes[change], change_name(change));
    add_count(&found, tally->skipped, "newly skipped");
    add_count(&lasting, tally->still_slower, "slower since an earlier run");
    add_count(&lasting, tally->still_failing, last ? "failing, though not newly" : "failing");
    add_count(&lasting, tally->absent, "fewer than the run before");
    struct text text = {0};
    if (last == 0)
        add_sentence(&text, "There is only one run, %s, so nothing can have changed.",
                     folder_of(history, last));
    else
        add_sentence(&text, "The newest run, %s, shows %s.", folder_of(history, last),
                     found.count ? join_words(&found, "and", CHANGE_COUNT) : "no new change");
    if (tally->first_run < last)
        add_sentence(&text, "That began in %s.", folder_of(history, tally->first_run));
    if (lasting.count)
        add_sentence(&text, "It has %s.", join_words(&lasting, "and", CHANGE_COUNT));
    if (tally->young)
        add_sentence(&text,
                     "The speed of %zu case%s is not judged yet: that takes %d earlier runs. For "
                     "two runs, use bench compare OLD NEW.",
                     tally->young, plural(tally->young), LEAST_EARLIER_RUNS);
    const char *kept = intern(text_string(&text));
    text_free(&text);
    return kept;
}

void history_print_conclusion(const struct history *history, FILE *out)
{
    struct tally tally = tally_newest(history);
    print_wrapped(out, "%s", conclude(history, &tally));
    fprintf(out, "history: runs=%zu cases=%zu", history->run_count,
            history->runs[history->run_count - 1].cases->count);
    for (enum change change = CHANGE_SLOWER; change < CHANGE_COUNT; change++)
        fprintf(out, " %s=%zu", change_name(change), tally.changes[change]);
    fprintf(out, " skipped=%zu\n", tally.skipped);
}

static void export_entry(const struct history *history, const struct entry *entry,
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
        json_open(json, "sentences", "[");
        for (size_t i = 0; i < news->sentences.count; i++)
            json_text(json, NULL, news->sentences.items[i]);
        json_close(json, "]");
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
    struct tally tally = tally_newest(history);
    json_text(json, "conclusion", conclude(history, &tally));
}

/* A slowdown trips the gate in the run that proves it, and in the next if it lasts. After that it
 * is the case's level, and a gate that stayed red would hide the next one. Steps that are each
 * within the limit add up. */
static enum gate judge(const struct history *history, const struct track *track,
                       const struct entry *newest, double limit, const char **message)
{
    struct slide slide = track_slide(track, limit);
    const struct point *point = newest->point;
    *message = result_outcome(newest->result);
    if (newest->status_change == CHANGE_FAILED)
        return GATE_NEW_FAILURE;
    if (!point)
        return entry_is_new_skip(track, newest) ? GATE_NEW_SKIP : GATE_NONE;
    if (slide.last && slide.last->found_in + 1 >= newest->run && slide.slowdown > 1 + limit) {
        *message = intern_format("slower by %.2f times since %s", slide.slowdown,
                                 folder_of(history, slide.first->run));
        return GATE_REGRESSION;
    }
    if (isnan(point->margin)) {
        *message = "too few earlier runs";
        return GATE_CANNOT_TELL;
    }
    *message =
        intern_format("%.2f times as fast as in the runs before (%.2f to %.2f)", point->speedup,
                      point->speedup / point->margin, point->speedup * point->margin);
    return point->margin / point->speedup <= 1 + limit ? GATE_PASS : GATE_CANNOT_TELL;
}

/* NULL if more rounds would do. They narrow only the part of the margin that is not drift. */
static const char *way_to_tell(const struct point *point, double limit)
{
    if (isnan(point->margin))
        return "That takes more runs.";
    double least_margin = pow(point->margin, sqrt(point->drift / (point->noise + point->drift)));
    return least_margin / point->speedup <= 1 + limit
               ? NULL
               : "Longer runs would not settle that: wait for the next run, or loosen the limit.";
}

void history_add_checks(const struct history *history, const struct gates *gates,
                        struct checks *checks)
{
    const struct result_list *cases = history->runs[history->run_count - 1].cases;
    for (const struct track *track = history->tracks; track < history->tracks + history->count;
         track++) {
        const struct entry *newest = newest_entry(history, track);
        if (newest && gates->slower > 0) {
            const char *message;
            enum gate gate = judge(history, track, newest, gates->slower, &message);
            checks_add(checks, "slower", newest->result, gate, message);
            if (gate == GATE_CANNOT_TELL && !checks->way_to_tell)
                checks->way_to_tell = way_to_tell(newest->point, gates->slower);
        } else if (gates->slower > 0 && is_newly_lost(history, track)) {
            checks_add_lost_lustre(checks, track->entries[track->count - 1].result);
        } else if (newest && newest->point && gates->unclear && gates->floor_mib_s == 0) {
            bool young = isnan(newest->point->drift);
            checks_add(checks, "verdict", newest->result, young ? GATE_CANNOT_TELL : GATE_PASS,
                       young ? "too few earlier runs" : "");
        }
    }
    checks_add_floor(checks, cases, gates);
    if (!gates_given(gates))
        checks_add_statuses(checks, cases);
}
