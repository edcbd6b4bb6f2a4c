#include "bench/run/driver/rounds.h"

#include "bench/case/params/param_set.h"
#include "bench/case/table/table.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Stopping at the first narrow interval would make intervals too narrow; from 10 rounds on it
 * hardly does. Without a budget, a case that never settles must not go on for ever. */
enum { LEAST_ROUNDS_FOR_PRECISION = 10, MOST_ROUNDS_WITHOUT_BUDGET = 100 };

struct cohorts cohorts_of(const struct measurements *measurements)
{
    struct cohorts cohorts = {0};
    struct param_set work =
        params_without(work_params(), PARAM_SET(PARAM_API, PARAM_TARGET, PARAM_LABEL));
    struct map places = {0};
    struct text key = {0};
    for (size_t i = 0; i < measurements->count; i++) {
        struct measurement *measurement = measurements->items[i];
        if (measurement->is.status != STATUS_OK || measurement->held_back)
            continue;
        size_t place =
            map_add(&places, values_key(measurement->is.values, work, &key), cohorts.count);
        if (place == cohorts.count)
            APPEND(cohorts.items, cohorts.count);
        measurements_add(&cohorts.items[place], measurement);
    }
    text_free(&key);
    map_free(&places);
    return cohorts;
}

void cohorts_free(struct cohorts *cohorts)
{
    for (size_t i = 0; i < cohorts->count; i++)
        free(cohorts->items[i].items);
    free(cohorts->items);
}

int rounds_within_budget(const struct settings *settings, double sample_s)
{
    if (settings->pass_budget_s == 0 || settings->precision > 0)
        return settings->rounds;
    double rounds = round(settings->rounds * settings->pass_budget_s / sample_s);
    return (int)fmin(fmax(rounds, LEAST_ROUNDS_FOR_INTERVAL), settings->rounds);
}

struct limit {
    int rounds;
    bool clear; /* or else it is for their cost that there are fewer rounds */
};

static struct limit limit_of(const struct run *run, const struct measurements *cohort)
{
    const struct settings *settings = &run->settings;
    struct estimate *times = xcalloc(cohort->count, sizeof *times);
    int most_done = 0, measured = 0;
    double total_s = 0;
    for (size_t i = 0; i < cohort->count; i++) {
        const struct measurement *measurement = cohort->items[i];
        times[i] = measurement_estimate(measurement);
        most_done = (int)size_max(most_done, measurement->rounds_done);
        measured += times[i].rounds > 0;
        double passes =
            passes_in_sample(measurement->is.values) * measurement_share_moved(measurement);
        total_s += times[i].rounds ? times[i].typical_s * passes : 0;
    }
    struct limit limit = {
        measured ? rounds_within_budget(settings, total_s / measured) : settings->rounds,
        settings->stop_when_clear && run->options.is_settled(times, cohort->count)};
    /* A round that some of its cases have had is completed. */
    if (limit.clear || limit.rounds < most_done)
        limit.rounds = (int)size_min(most_done, settings->rounds);
    free(times);
    return limit;
}

/* `precision` asks for rounds by another rule, and tune, shrink and doctor choose their own. */
static bool has_limits(const struct run *run)
{
    const struct settings *settings = &run->settings;
    return (settings->pass_budget_s > 0 || settings->stop_when_clear) && settings->precision == 0 &&
           !run->options.made_by;
}

void run_limit_rounds(struct run *run)
{
    if (!has_limits(run))
        return;
    struct cohorts cohorts = cohorts_of(&run->measurements);
    for (size_t i = 0; i < cohorts.count; i++) {
        int rounds = limit_of(run, &cohorts.items[i]).rounds;
        for (size_t j = 0; j < cohorts.items[i].count; j++)
            cohorts.items[i].items[j]->rounds_wanted = rounds;
    }
    cohorts_free(&cohorts);
}

void run_print_limits(const struct run *run, FILE *out)
{
    if (!has_limits(run) || run->stopped)
        return;
    struct cohorts cohorts = cohorts_of(&run->measurements);
    size_t slow = 0, clear = 0;
    for (size_t i = 0; i < cohorts.count; i++) {
        struct limit limit = limit_of(run, &cohorts.items[i]);
        if (limit.rounds < run->settings.rounds)
            *(limit.clear ? &clear : &slow) += cohorts.items[i].count;
    }
    cohorts_free(&cohorts);
    if (slow)
        print_wrapped(
            out,
            "%zu case%s had fewer than %d rounds, for passes longer than the pass_budget of %s.",
            slow, plural(slow), run->settings.rounds,
            format_seconds(run->settings.pass_budget_s).text);
    if (clear)
        print_wrapped(out,
                      "%zu case%s had fewer than %d rounds, since no verdict was left in doubt "
                      "(stop_when_clear).",
                      clear, plural(clear), run->settings.rounds);
}

static bool lacks_precision(const struct settings *settings, const struct measurement *measurement)
{
    if (measurement->rounds_done < LEAST_ROUNDS_FOR_PRECISION)
        return measurement->rounds_done > 0;
    if (settings->budget_s == 0 && measurement->rounds_done >= MOST_ROUNDS_WITHOUT_BUDGET)
        return false;
    return measurement_estimate(measurement).margin > settings->precision;
}

bool run_extend_for_precision(struct run *run)
{
    if (run->settings.precision == 0)
        return false;
    struct cohorts cohorts = cohorts_of(&run->measurements);
    bool extended = false;
    for (size_t i = 0; i < cohorts.count; i++) {
        const struct measurements *cohort = &cohorts.items[i];
        bool wanting = false;
        for (size_t j = 0; !wanting && j < cohort->count; j++)
            wanting = lacks_precision(&run->settings, cohort->items[j]);
        for (size_t j = 0; wanting && j < cohort->count; j++)
            if (cohort->items[j]->rounds_done)
                cohort->items[j]->rounds_wanted =
                    (int)size_max(cohort->items[j]->rounds_done + 1, LEAST_ROUNDS_FOR_PRECISION);
        extended |= wanting;
    }
    cohorts_free(&cohorts);
    return extended;
}
