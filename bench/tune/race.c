#include "bench/tune/race.h"

#include "bench/system/clock.h"
#include "bench/table/table.h"
#include "bench/tune/knobs.h"

#include <math.h>
#include <stdlib.h>

/* A change must win by this much to be worth making. */
#define WORTHWHILE 1.05
#define HANGING_SHARE 0.1      /* of the budget: a pass that takes longer cannot be tuned in it */
#define CONFIRMATION_SHARE 0.5 /* of the budget, at most */

/* After each round, only so many go on, and only those within this factor of the leader. */
static const struct {
    size_t most;
    double within;
} cuts[] = {{4, 1.6}, {2, 1.25}};

enum { HEATS = sizeof cuts / sizeof cuts[0] + 1 };

static double seconds_of(const struct measurement *measurement)
{
    bool correct = measurement && measurement->is.status == STATUS_OK && measurement->rounds_done;
    return correct ? measurement_estimate(measurement).typical_s : INFINITY;
}

static int by_speed(const void *a, const void *b)
{
    double left = seconds_of(*(struct measurement *const *)a),
           right = seconds_of(*(struct measurement *const *)b);
    return (left > right) - (left < right);
}

static void run_heat(struct run *run, const struct measurements *field, struct measurement *holder)
{
    for (size_t i = 0; i < field->count; i++)
        field->items[i]->rounds_wanted = field->items[i]->rounds_done + 1;
    /* The holder gets a round too, so that its figure is not only from before the machine changed.
     */
    if (holder)
        holder->rounds_wanted = holder->rounds_done + 1;
    run_execute(run);
}

static void cut(struct measurements *field, const struct measurement *holder, size_t heat)
{
    qsort(field->items, field->count, sizeof(struct measurement *), by_speed);
    double leader = fmin(seconds_of(field->items[0]), seconds_of(holder));
    size_t kept = 0;
    while (kept < field->count && isfinite(seconds_of(field->items[kept])) &&
           (heat + 1 == HEATS || (kept < cuts[heat].most &&
                                  seconds_of(field->items[kept]) <= cuts[heat].within * leader)))
        kept++;
    field->count = kept;
}

/* Returns the fastest challenger if it clearly beats the holder, else the holder. */
static struct measurement *race(struct run *run, const struct measurements *offers,
                                struct measurement *holder)
{
    struct measurements field = {0};
    struct map seen = {0};
    for (size_t i = 0; i < offers->count; i++)
        if (offers->items[i] != holder && map_add(&seen, offers->items[i]->is.id, i) == i)
            measurements_add(&field, offers->items[i]);
    for (size_t heat = 0; heat < HEATS && field.count && !run->stopped; heat++) {
        run_heat(run, &field, heat ? holder : NULL);
        cut(&field, holder, heat);
    }
    if (field.count && seconds_of(field.items[0]) * WORTHWHILE < seconds_of(holder))
        holder = field.items[0];
    free(field.items);
    map_free(&seen);
    return holder;
}

/* `others` join the knob's offers. */
static struct measurement *turn(struct run *run, const struct config *config,
                                const struct knob *knob, struct measurement *best, size_t others)
{
    struct turning turning = {run, config, best, variant_of(&best->is), .offers = {0}};
    if (case_to_spec(best->is.values, &turning.spec, &(struct problem){0}))
        return best;
    for (size_t i = 0; i < others; i++)
        measurements_add(&turning.offers, run->measurements.items[i]);
    knob->offer(&turning);
    struct measurement *winner = race(run, &turning.offers, best);
    if (turning.offers.count && isfinite(seconds_of(winner))) {
        const char *change = case_difference(&run->measurements.items[0]->is, &winner->is);
        print_line(stderr, "after %s: %.0f MiB/s with %s", knob->name,
                   measurement_mib_s(winner, seconds_of(winner)), *change ? change : "the default");
    }
    free(turning.offers.items);
    return winner;
}

struct measurement *race_search(struct run *run, const struct config *config, double end,
                                int rounds)
{
    size_t given = run->measurements.count;
    struct measurement *best = run->measurements.items[0];
    for (size_t i = 1; i < given; i++)
        run->measurements.items[i]->rounds_wanted = 0;
    double start = clock_now();
    /* A default that hangs must leave time for the others. */
    double given_timeout = run->settings.timeout_s;
    if (given_timeout == 0)
        run->settings.timeout_s = fmax(1, HANGING_SHARE * (end - start));
    run_execute(run);
    double now = clock_now(), launch_s = now - start, pass_s = seconds_of(best);
    /* Confirming runs the default and the winner, with the config's passes instead of one. */
    double passes = config->settings.repetitions + config->settings.warmup;
    double round_s = 2 * launch_s + (isfinite(pass_s) ? 1.5 * passes * pass_s : 0);
    run->deadline = end - fmin(rounds * round_s, CONFIRMATION_SHARE * (end - start));
    /* What is many times slower than the default need not be waited for. */
    if (isfinite(pass_s) && given_timeout == 0)
        run->settings.timeout_s = 1 + 5 * pass_s;

    best = turn(run, config, &knob_route, best, given);
    for (const struct knob *knob = knobs;
         knob->name && isfinite(seconds_of(best)) && !run_must_stop(run); knob++)
        best = turn(run, config, knob, best, 0);
    return isfinite(seconds_of(best)) ? best : NULL;
}
