/* Rounds, their order, and who is to blame when a launch fails. */
#include "base/hash.h"
#include "base/memory.h"
#include "base/warning.h"
#include "bench/run/launch.h"
#include "bench/system/clock.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* How many of the cases before an unexplained crash are tried alone, the latest first. */
enum { MOST_SUSPECTS = 8 };

void run_settle(struct run *run, struct record *record, enum status status, const char *reason)
{
    if (status_is_skip(status) && record->rounds_done) {
        record->held_back = true;
        record_warn(record, WARN_FEW_ROUNDS ": stopped after round %d: %s", record->rounds_done,
                    reason);
    } else {
        record_set_status(record, status, reason);
    }
    if (!run->store.folder || (status_is_skip(status) && !record->held_back))
        return;
    struct text row = {0};
    rows_journal(&row, record);
    store_append(&run->store, STORE_JOURNAL, &row);
}

static void blame(struct launch *launch, struct record *record, bool had_its_turn)
{
    if (status_is_failure(launch->failure.status))
        record->facts[FACT_LOG] = launch_save_log(launch, record, &launch->failure);
    run_settle(launch->run, record, launch->failure.status, launch->failure.text);
    launch->run->progress.cases_done -= had_its_turn;
    progress_case(&launch->run->progress, record);
}

/* Runs one case alone, and returns whether that fails. */
static bool fails_alone(struct run *run, struct record *record, bool recheck)
{
    struct launch launch = {.run = run, .cases = &record, .count = 1, .recheck = recheck};
    launch_run(&launch);
    bool failed = launch.failure.status != STATUS_OK;
    if (failed)
        blame(&launch, record, recheck || launch.finished);
    launch_free(&launch);
    return failed;
}

/* Looks for a case that fails by itself among the last `limit` that finished. */
static bool find_culprit(struct launch *launch, size_t limit)
{
    bool found = false;
    for (size_t i = launch->finished; i > 0 && limit-- > 0 && !run_must_stop(launch->run); i--)
        if (launch->cases[i - 1]->is.status == STATUS_OK)
            found |= fails_alone(launch->run, launch->cases[i - 1], true);
    return found;
}

static void mark_unstable(struct launch *launch, struct record *record)
{
    /* A run that was stopped has not tried the case alone. */
    if (record->is.status != STATUS_OK || launch->run->stopped)
        return;
    record->alone = true;
    record_warn(record,
                WARN_UNSTABLE ": passed alone, but its launch with other cases ended in %s, see %s",
                launch->failure.text, launch_save_log(launch, record, &launch->failure));
    run_settle(launch->run, record, STATUS_OK, "");
}

/* Returns how many of the launch's cases need no further launch in this round. */
static size_t handle_failure(struct launch *launch)
{
    enum status status = launch->failure.status;
    if (launch->stage == LAUNCH_STARTING) {
        /* No case has begun, and all have the same environment. */
        for (size_t i = 0; i < launch->count; i++)
            blame(launch, launch->cases[i], false);
        return launch->count;
    }
    if (launch->stage == LAUNCH_FINALIZING) {
        if (launch->count == 1)
            blame(launch, launch->cases[0], true);
        else if (!find_culprit(launch, launch->count))
            for (size_t i = 0; i < launch->count; i++)
                mark_unstable(launch, launch->cases[i]);
        return launch->count;
    }
    struct record *record = launch->cases[launch->finished];
    if (launch->finished == 0 || (status != STATUS_CRASH && status != STATUS_TIMEOUT))
        blame(launch, record, false);
    else if (!run_must_stop(launch->run) && !fails_alone(launch->run, record, false) &&
             !find_culprit(launch, MOST_SUSPECTS))
        mark_unstable(launch, record);
    return launch->finished + 1;
}

static void run_batch(struct run *run, const struct records *batch)
{
    for (size_t done = 0, losses = 0; done < batch->count && !run_must_stop(run);) {
        struct launch launch = {
            .run = run, .cases = batch->items + done, .count = batch->count - done};
        launch_run(&launch);
        losses = launch.finished ? 0 : losses + launch.lost_contact;
        if (launch.lost_contact && losses > 2)
            problem_set(&launch.failure, STATUS_ERROR,
                        "the launcher keeps losing standard input or standard error of rank 0");
        done += launch.failure.status ? handle_failure(&launch) : launch.finished;
        launch_free(&launch);
        run_save(run, false);
    }
}

static void shuffle(void *items, size_t count, size_t size, uint64_t *state)
{
    char held[sizeof(struct records)], *bytes = items;
    for (size_t i = count; i > 1; i--) {
        char *last = bytes + (i - 1) * size, *other = bytes + random_next(state) % i * size;
        memcpy(held, last, size);
        memmove(last, other, size);
        memcpy(other, held, size);
    }
}

static struct records *form_batches(const struct records *due, size_t *count)
{
    struct records *batches = NULL;
    struct map places = {0};
    for (size_t i = 0; i < due->count; i++) {
        struct record *record = due->items[i];
        char *key = record->alone ? xstrdup(record->is.id) : launch_key(record);
        size_t place = map_add(&places, key, *count);
        if (place == *count)
            APPEND(batches, *count);
        records_add(&batches[place], record);
        free(key);
    }
    map_free(&places);
    return batches;
}

/* A case runs faster or slower after some others, and machines drift: each round has a new order.
 */
static void run_round(struct run *run, const struct records *due, int round)
{
    uint64_t state = mix64(mix64((uint64_t)run->settings.seed) + (uint64_t)round);
    size_t count = 0;
    struct records *batches = form_batches(due, &count);
    progress_round(&run->progress, &run->records, round, due->count);
    shuffle(batches, count, sizeof *batches, &state);
    for (size_t i = 0; i < count; i++) {
        shuffle(batches[i].items, batches[i].count, sizeof(struct record *), &state);
        run_batch(run, &batches[i]);
        free(batches[i].items);
    }
    free(batches);
}

/* The cases that are furthest behind, so that a resumed run first completes its broken round. */
static int collect_due(struct run *run, struct records *due)
{
    int least = INT_MAX;
    for (size_t i = 0; i < run->records.count; i++) {
        struct record *record = run->records.items[i];
        int64_t unused;
        if (record_is_pending(record) && !record->checked)
            run_preflight(run, record, run->allocation.local, &unused);
        if (!record_is_pending(record) || record->rounds_done > least)
            continue;
        if (record->rounds_done < least)
            *due = (struct records){due->items, 0};
        least = record->rounds_done;
        records_add(due, record);
    }
    return due->count ? least + 1 : 0;
}

void run_execute(struct run *run)
{
    double seconds_a_case = 0;
    while (!run_must_stop(run)) {
        struct records due = {0};
        int round = collect_due(run, &due);
        double start = clock_now();
        /* A round that is cut off leaves some cases with more rounds than their partners. */
        if (round > 2 && run->deadline > 0 &&
            start + seconds_a_case * (double)due.count > run->deadline)
            run->stopped = run->deadline_cause;
        else if (round)
            run_round(run, &due, round);
        seconds_a_case = round ? (clock_now() - start) / (double)due.count : seconds_a_case;
        free(due.items);
        if (!round && !run_extend_for_precision(run))
            return;
    }
}
