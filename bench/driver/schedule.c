/* Rounds, their order, and who is to blame when a launch fails. */
#include "bench/driver/supervise.h"
#include "bench/system/clock.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* How many of the cases before an unexplained crash are tried alone, the latest first. */
enum { MOST_SUSPECTS = 8 };

void run_settle(struct run *run, struct measurement *measurement, enum status status,
                const char *reason)
{
    if (status_is_skip(status) && measurement->rounds_done) {
        measurement->held_back = true;
        measurement_warn(measurement, WARN_FEW_ROUNDS ": stopped after round %d: %s",
                         measurement->rounds_done, reason);
    } else {
        measurement_set_status(measurement, status, reason);
    }
    if (!run->store.folder || (status_is_skip(status) && !measurement->held_back))
        return;
    struct text row = {0};
    rows_journal(&row, measurement);
    store_append(&run->store, STORE_JOURNAL, &row);
}

static void blame(struct launch *launch, struct measurement *measurement, bool had_its_turn)
{
    if (status_is_failure(launch->failure.status))
        measurement->facts[FACT_LOG] = launch_save_log(launch, measurement, &launch->failure);
    run_settle(launch->run, measurement, launch->failure.status, launch->failure.text);
    launch->run->progress.cases_done -= had_its_turn;
    progress_case(&launch->run->progress, measurement);
}

/* Runs one case alone, and returns whether that fails. */
static bool fails_alone(struct run *run, struct measurement *measurement, bool recheck)
{
    struct launch launch = {.run = run, .cases = &measurement, .count = 1, .recheck = recheck};
    launch_run(&launch);
    bool failed = launch.failure.status != STATUS_OK;
    if (failed)
        blame(&launch, measurement, recheck || launch.finished);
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

static void mark_unstable(struct launch *launch, struct measurement *measurement)
{
    /* A run that was stopped has not tried the case alone. */
    if (measurement->is.status != STATUS_OK || launch->run->stopped)
        return;
    measurement->alone = true;
    measurement_warn(measurement,
                     WARN_UNSTABLE
                     ": passed alone, but its launch with other cases ended in %s, see %s",
                     launch->failure.text, launch_save_log(launch, measurement, &launch->failure));
    run_settle(launch->run, measurement, STATUS_OK, "");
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
    struct measurement *measurement = launch->cases[launch->finished];
    if (launch->finished == 0 || (status != STATUS_CRASH && status != STATUS_TIMEOUT))
        blame(launch, measurement, false);
    else if (!run_must_stop(launch->run) && !fails_alone(launch->run, measurement, false) &&
             !find_culprit(launch, MOST_SUSPECTS))
        mark_unstable(launch, measurement);
    return launch->finished + 1;
}

static void run_batch(struct run *run, const struct measurements *batch)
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
    char held[sizeof(struct measurements)], *bytes = items;
    for (size_t i = count; i > 1; i--) {
        char *last = bytes + (i - 1) * size, *other = bytes + random_next(state) % i * size;
        memcpy(held, last, size);
        memmove(last, other, size);
        memcpy(other, held, size);
    }
}

static struct measurements *form_batches(const struct measurements *due, size_t *count)
{
    struct measurements *batches = NULL;
    struct map places = {0};
    for (size_t i = 0; i < due->count; i++) {
        struct measurement *measurement = due->items[i];
        char *key = measurement->alone ? xstrdup(measurement->is.id) : launch_key(measurement);
        size_t place = map_add(&places, key, *count);
        if (place == *count)
            APPEND(batches, *count);
        measurements_add(&batches[place], measurement);
        free(key);
    }
    map_free(&places);
    return batches;
}

/* A case runs faster or slower after some others, and machines drift: each round has a new order.
 */
static void run_round(struct run *run, const struct measurements *due, int round)
{
    uint64_t state = mix64(mix64((uint64_t)run->settings.seed) + (uint64_t)round);
    size_t count = 0;
    struct measurements *batches = form_batches(due, &count);
    progress_round(&run->progress, &run->measurements, round, due->count);
    shuffle(batches, count, sizeof *batches, &state);
    for (size_t i = 0; i < count; i++) {
        shuffle(batches[i].items, batches[i].count, sizeof(struct measurement *), &state);
        run_batch(run, &batches[i]);
        free(batches[i].items);
    }
    free(batches);
}

/* The cases that are furthest behind, so that a resumed run first completes its broken round. */
static int collect_due(struct run *run, struct measurements *due)
{
    int least = INT_MAX;
    for (size_t i = 0; i < run->measurements.count; i++) {
        struct measurement *measurement = run->measurements.items[i];
        int64_t unused;
        if (measurement_is_pending(measurement) && !measurement->checked)
            run_preflight(run, measurement, run->allocation.local, &unused);
        if (!measurement_is_pending(measurement) || measurement->rounds_done > least)
            continue;
        if (measurement->rounds_done < least)
            *due = (struct measurements){due->items, 0};
        least = measurement->rounds_done;
        measurements_add(due, measurement);
    }
    return due->count ? least + 1 : 0;
}

void run_execute(struct run *run)
{
    double seconds_a_case = 0;
    while (!run_must_stop(run)) {
        struct measurements due = {0};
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
