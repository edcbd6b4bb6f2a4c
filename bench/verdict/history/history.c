#include "bench/verdict/history/history.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int by_start(const void *left, const void *right)
{
    const struct history_run *a = left, *b = right;
    int order = strcmp(a->started_utc, b->started_utc);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static void order_runs(const struct results *runs, const struct result_list *cases,
                       struct history *history)
{
    bool dated = true;
    history->runs = xcalloc(history->run_count, sizeof *history->runs);
    for (size_t i = 0; i < history->run_count; i++) {
        const char *started = node_text(runs[i].manifest, "started_utc");
        history->runs[i] = (struct history_run){&runs[i], &cases[i], i, started ? started : ""};
        dated &= started != NULL;
    }
    if (dated)
        qsort(history->runs, history->run_count, sizeof *history->runs, by_start);
}

const struct history_entry *entry_before(const struct track *track,
                                         const struct history_entry *entry)
{
    while (entry > track->entries)
        if (!status_is_skip((--entry)->result->status))
            return entry;
    return NULL;
}

bool entry_is_new_skip(const struct track *track, const struct history_entry *entry)
{
    return status_is_skip(entry->result->status) && entry > track->entries &&
           entry[-1].result->status == STATUS_OK;
}

static void add_entry(struct track *track, const struct result *result, size_t run)
{
    struct history_entry *entry = APPEND(track->entries, track->count);
    *entry = (struct history_entry){.result = result, .run = run};
    const struct history_entry *before = entry_before(track, entry);
    if (run > 0 && fails_worse(result, before ? before->result : NULL))
        entry->status_change = CHANGE_FAILED;
    else if (before && result_has_failed(before->result) && !result_has_failed(result) &&
             !status_is_skip(result->status))
        entry->status_change = CHANGE_FIXED;
}

static bool has_times(const struct history_entry *entry)
{
    return entry->result->timing_count > 0;
}

/* For a case that has times in the newest run. Under a stonewall the time stays and the bytes
 * change, so times are scaled to the first run's. */
static struct shift add_to_series(struct track *track, struct drift_evidence peers)
{
    const struct result *result = track->entries[track->count - 1].result;
    const struct history_entry *first = track->entries;
    while (!has_times(first))
        first++;
    double scale = result->bytes && first->result->bytes
                       ? (double)first->result->bytes / (double)result->bytes
                       : 1;
    struct timing *timings = xcalloc(result->timing_count, sizeof *timings);
    for (size_t i = 0; i < result->timing_count; i++)
        timings[i] = (struct timing){result->timings[i].round, result->timings[i].seconds * scale};
    struct shift shift = series_add(&track->series, timings, result->timing_count,
                                    result->time.typical_s * scale, peers);
    free(timings);
    return shift;
}

struct shifted_track {
    struct track *track;
    size_t target;
    struct drift_evidence own;
    struct shift shift;
};

static void accept_shift(const struct shifted_track *candidate, size_t run)
{
    struct track *track = candidate->track;
    struct history_entry *entry = track->entries + track->count;
    for (size_t point = track->series.count; point > candidate->shift.start;)
        point -= has_times(--entry);
    entry->speed_change = candidate->shift.speedup < 1 ? CHANGE_SLOWER : CHANGE_FASTER;
    entry->shift = candidate->shift.speedup;
    entry->found_in = run;
    series_accept(&track->series, &candidate->shift);
}

static int by_chance(const void *left, const void *right)
{
    double a = ((const struct shifted_track *)left)->shift.chance;
    double b = ((const struct shifted_track *)right)->shift.chance;
    return (a > b) - (a < b);
}

/* Benjamini and Hochberg's rule: where nothing has changed, all cases together raise an alarm with
 * ERROR_RATE, and where many have, each needs less proof. */
static void accept_shifts(struct shifted_track *candidates, size_t count, size_t run)
{
    qsort(candidates, count, sizeof *candidates, by_chance);
    size_t proven = count;
    while (proven &&
           candidates[proven - 1].shift.chance > ERROR_RATE * (double)proven / (double)count)
        proven--;
    for (size_t i = 0; i < proven; i++)
        accept_shift(&candidates[i], run);
}

/* Cases on one target are each other's peers: they share its other users, and so its drift. */
static void judge_times(struct history *history, size_t run)
{
    struct shifted_track *candidates = xcalloc(history->count, sizeof *candidates);
    struct drift_evidence *by_target = xcalloc(history->count, sizeof *by_target);
    struct map targets = {0};
    size_t count = 0;
    for (size_t i = 0; i < history->count; i++) {
        struct track *track = &history->tracks[i];
        const struct history_entry *newest = &track->entries[track->count - 1];
        if (newest->run != run || !has_times(newest))
            continue;
        size_t target = map_add(&targets, newest->result->values[PARAM_TARGET], targets.count);
        struct drift_evidence own = series_evidence(&track->series);
        candidates[count++] = (struct shifted_track){.track = track, .target = target, .own = own};
        by_target[target].sum += own.sum;
        by_target[target].runs += own.runs;
    }
    for (struct shifted_track *candidate = candidates; candidate < candidates + count;
         candidate++) {
        struct track *track = candidate->track;
        struct drift_evidence all = by_target[candidate->target], own = candidate->own;
        candidate->shift =
            add_to_series(track, (struct drift_evidence){all.sum - own.sum, all.runs - own.runs});
    }
    accept_shifts(candidates, count, run);
    map_free(&targets);
    free(by_target);
    free(candidates);
}

/* The entry at which the case's present level of speed began, or NULL if it has had but one. */
static const struct history_entry *track_last_shift(const struct track *track)
{
    const struct series *series = &track->series;
    for (size_t i = track->count; series->level_start && i > 0; i--)
        if (track->entries[i - 1].point == &series->points[series->level_start])
            return &track->entries[i - 1];
    return NULL;
}

/* Whether the newest run lacks a case of the run before, because its Lustre is gone. */
static bool is_newly_lost(const struct history *history, const struct track *track)
{
    const struct history_entry *last = &track->entries[track->count - 1];
    return last->run + 2 == history->run_count &&
           has_lost_lustre(last->result, history->runs[last->run + 1].cases);
}

static struct night judge_newest(const struct history *history)
{
    size_t last = history->run_count - 1;
    struct night night = {.first_run = last};
    for (const struct track *track = history->tracks; track < history->tracks + history->count;
         track++) {
        const struct history_entry *newest = newest_entry(history, track),
                                   *shift = track_last_shift(track);
        night.absent += track->entries[track->count - 1].run + 1 == last;
        night.skipped += is_newly_lost(history, track);
        if (!newest)
            continue;
        for (const struct history_entry *entry = track->entries; entry <= newest; entry++) {
            if (entry->speed_change && entry->found_in == last) {
                night.changes[entry->speed_change]++;
                night.first_run = entry->run < night.first_run ? entry->run : night.first_run;
            }
        }
        night.changes[newest->status_change]++;
        night.skipped += entry_is_new_skip(track, newest);
        night.young += newest->point && isnan(newest->point->drift);
        night.still_slower += newest->point && shift && shift->speed_change == CHANGE_SLOWER &&
                              shift->found_in < last;
        night.failing += result_has_failed(newest->result);
    }
    return night;
}

void history_make(const struct results *runs, const struct result_list *cases, size_t count,
                  struct history *history)
{
    struct map by_id = {0};
    history->run_count = count;
    order_runs(runs, cases, history);
    for (size_t run = 0; run < count; run++) {
        const struct result_list *of_run = history->runs[run].cases;
        for (size_t i = 0; i < of_run->count; i++) {
            size_t place = map_add(&by_id, of_run->items[i]->id, history->count);
            if (place == history->count)
                APPEND(history->tracks, history->count);
            add_entry(&history->tracks[place], of_run->items[i], run);
        }
        judge_times(history, run);
    }
    map_free(&by_id);
    /* Only now do the points stay where they are. */
    for (struct track *track = history->tracks; track < history->tracks + history->count; track++)
        for (size_t i = 0, point = 0; i < track->count; i++)
            if (has_times(&track->entries[i]))
                track->entries[i].point = &track->series.points[point++];
    history->newest = judge_newest(history);
}

void history_free(struct history *history)
{
    for (size_t i = 0; i < history->count; i++) {
        free(history->tracks[i].entries);
        free(history->tracks[i].series.points);
    }
    free(history->tracks);
    free(history->runs);
    *history = (struct history){0};
}

const struct history_entry *newest_entry(const struct history *history, const struct track *track)
{
    const struct history_entry *last = &track->entries[track->count - 1];
    return last->run + 1 == history->run_count ? last : NULL;
}

enum change entry_change(const struct history_entry *entry)
{
    return entry->status_change ? entry->status_change : entry->speed_change;
}

const char *change_name(enum change change)
{
    static const char *const names[CHANGE_COUNT] = {"", "slower", "faster", "failed", "fixed"};
    return names[change];
}

const char *folder_of(const struct history *history, size_t run)
{
    return history->runs[run].results->folder;
}

/* Shifts that follow each other, and the factor by which they lengthen the time together. */
struct slide {
    const struct history_entry *first, *last; /* NULL without shifts */
    double slowdown;
};

/* The case's latest slide. One ends when it has passed `limit`, a share, or is made up for. */
static struct slide track_slide(const struct track *track, double limit)
{
    struct slide slide = {.slowdown = 1};
    for (const struct history_entry *entry = track->entries; entry < track->entries + track->count;
         entry++) {
        if (!entry->speed_change || !entry->point->shifted || entry->point->passing)
            continue;
        if (slide.slowdown <= 1 || slide.slowdown > 1 + limit)
            slide = (struct slide){.first = entry, .slowdown = 1};
        slide.slowdown /= entry->shift;
        slide.last = entry;
    }
    return slide;
}

/* A slowdown trips the gate in the run that proves it, and in the next if it lasts. After that it
 * is the case's level, and a gate that stayed red would hide the next one. Steps that are each
 * within the limit add up. */
static enum gate judge(const struct history *history, const struct track *track,
                       const struct history_entry *newest, double limit, const char **message)
{
    struct slide slide = track_slide(track, limit);
    const struct point *point = newest->point;
    *message = result_outcome(newest->result);
    /* A case that the first run has cannot have failed newly. */
    const struct history_entry *before =
        status_is_skip(newest->result->status) && newest > track->entries
            ? newest - 1
            : entry_before(track, newest);
    enum gate gate = gate_of_status(before        ? before->result
                                    : newest->run ? NULL
                                                  : newest->result,
                                    newest->result);
    if (gate || !point)
        return gate;
    if (slide.first && slide.last->found_in + 1 >= newest->run && slide.slowdown > 1 + limit) {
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
        const struct history_entry *newest = newest_entry(history, track);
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
