#include "bench/run/driver/schedule.h"

#include "bench/case/system/clock.h"
#include "bench/run/driver/preflight.h"
#include "bench/run/driver/rounds.h"
#include "bench/run/driver/supervise.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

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
        size_t place = map_add(&places, batch_key(measurement), *count);
        if (place == *count)
            APPEND(batches, *count);
        measurements_add(&batches[place], measurement);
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
        supervise_batch(run, &batches[i]);
        free(batches[i].items);
    }
    free(batches);
}

/* The cases that are furthest behind, so that a resumed run first completes its broken round. */
static int collect_due(const struct run *run, struct measurements *due)
{
    int least = INT_MAX;
    for (size_t i = 0; i < run->measurements.count; i++) {
        struct measurement *measurement = run->measurements.items[i];
        if (!measurement_is_pending(measurement) || measurement->rounds_done > least)
            continue;
        if (measurement->rounds_done < least)
            *due = (struct measurements){due->items, 0};
        least = measurement->rounds_done;
        measurements_add(due, measurement);
    }
    return due->count ? least + 1 : 0;
}

void run_check_cases(struct run *run)
{
    for (size_t i = 0; i < run->measurements.count; i++) {
        struct measurement *measurement = run->measurements.items[i];
        if (measurement_is_pending(measurement) && !measurement->checked)
            run_preflight(run, measurement, run->allocation.local);
    }
}

void run_execute(struct run *run)
{
    double seconds_a_case = 0;
    while (!run_must_stop(run)) {
        struct measurements due = {0};
        run_check_cases(run);
        run_limit_rounds(run);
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
