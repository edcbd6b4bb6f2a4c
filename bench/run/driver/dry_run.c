#include "bench/run/driver/dry_run.h"

#include "bench/case/results/digest.h"
#include "bench/run/driver/preflight.h"
#include "bench/run/driver/rounds.h"
#include "bench/run/driver/supervise.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

#define USUAL_NODE_RATE (500.0 * MIB)
#define LAUNCH_SECONDS 0.5
#define LEAST_PASS_SECONDS 1e-4

/* Of the earlier run's cases with one kernel and target. */
struct traffic {
    double bytes, seconds;
};

struct estimator {
    const struct run *run;
    struct pace pace;
    struct map by_id, by_kind; /* places in the earlier run, and in `kinds` */
    struct traffic *kinds;
    size_t same, alike, assumed; /* cases, by where their time came from */
    struct map launch_places;
    double *launch_rounds; /* for each kind of launch */
    double bytes, seconds;
};

static const char *kind_of(const char *const *values)
{
    return intern_format("%s %s", values[PARAM_KERNEL], values[PARAM_TARGET]);
}

static void index_earlier(struct estimator *estimator)
{
    const struct results *earlier = estimator->pace.earlier;
    estimator->kinds = xcalloc(earlier ? earlier->count : 1, sizeof *estimator->kinds);
    for (size_t i = 0; earlier && i < earlier->count; i++) {
        const struct result *result = &earlier->items[i];
        if (!result->time.rounds)
            continue;
        map_add(&estimator->by_id, result->id, i);
        if (!result->bytes)
            continue;
        struct traffic *kind =
            &estimator->kinds[map_add(&estimator->by_kind, kind_of(result->values), i)];
        kind->bytes += (double)result->bytes;
        kind->seconds += result->time.mean_s;
    }
}

static int nodes_of(const struct run *run, const struct measurement *measurement)
{
    struct spec spec;
    struct placement placement;
    struct problem ignored = {0}; /* the preflight has passed both */
    if (case_to_spec(measurement->is.values, &spec, &ignored) ||
        placement_make(&run->allocation, &spec, run->settings.oversubscribe, &placement, &ignored))
        return 1;
    free(placement.counts);
    return placement.nodes;
}

static double wall_of(const struct measurement *measurement)
{
    return measurement_is_stonewalled(measurement)
               ? strtod(measurement->is.values[PARAM_STONEWALL], NULL)
               : INFINITY;
}

/* Pauses are no part of a pass's time, but a run lasts through them. */
static double pauses_of(const struct measurement *measurement)
{
    struct spec spec;
    int64_t records = 1;
    if (case_to_spec(measurement->is.values, &spec, &(struct problem){0}))
        return 0;
    for (int64_t i = 0; i < spec_array_count(&spec); i++)
        records = size_max(records, spec_copies(spec_array(&spec, i)));
    return fmin(spec.compute_s * (double)(records - 1), wall_of(measurement));
}

static struct traffic pass_of(struct estimator *estimator, const struct measurement *measurement)
{
    double bytes = (double)measurement->is.pass_bytes;
    size_t place;
    if (map_find(&estimator->by_id, measurement->is.id, &place)) {
        estimator->same++;
        const struct result *same = &estimator->pace.earlier->items[place];
        return (struct traffic){.bytes = (double)same->bytes, .seconds = same->time.mean_s};
    }
    double rate;
    if (map_find(&estimator->by_kind, kind_of(measurement->is.values), &place)) {
        estimator->alike++;
        rate = estimator->kinds[place].bytes / estimator->kinds[place].seconds;
    } else {
        estimator->assumed++;
        rate = estimator->pace.node_rate * nodes_of(estimator->run, measurement);
    }
    bytes = fmin(bytes, rate * wall_of(measurement));
    return (struct traffic){.bytes = bytes, .seconds = fmax(bytes / rate, LEAST_PASS_SECONDS)};
}

/* Cases share a launch in each round, so a kind of launch lasts as long as its last case. */
static void add_launches(struct estimator *estimator, const struct measurement *measurement,
                         int rounds)
{
    size_t place =
        map_add(&estimator->launch_places, batch_key(measurement), estimator->launch_places.count);
    double more = fmax(0, rounds - estimator->launch_rounds[place]);
    estimator->launch_rounds[place] += more;
    estimator->seconds += more * LAUNCH_SECONDS;
}

/* Returns its rounds. Checking a file, or writing the one that is to be read, counts as a pass. */
static int add_cohort(struct estimator *estimator, const struct measurements *cohort)
{
    const struct settings *settings = &estimator->run->settings;
    const struct measurement *first = cohort->items[0];
    double pass_s = 0, pass_bytes = 0, whole_s = 0, in_sample = passes_in_sample(first->is.values);
    for (size_t i = 0; i < cohort->count; i++) {
        struct traffic pass = pass_of(estimator, cohort->items[i]);
        pass_s += pass.seconds;
        pass_bytes += pass.bytes;
        /* No stonewall ends the writing of a read's input. */
        whole_s +=
            pass.seconds * fmax((double)cohort->items[i]->is.pass_bytes / fmax(pass.bytes, 1), 1);
    }
    int rounds = rounds_within_budget(settings, pass_s * in_sample / (double)cohort->count);
    bool iterates = *first->is.values[PARAM_ITERATIONS];
    double passes = in_sample * (settings->repetitions + fmax(settings->warmup, iterates));
    /* Other kernels check in memory what they have read. */
    bool writes = equal(first->is.values[PARAM_KERNEL], "write");
    double untimed = !writes || settings->verify == VERIFY_LAST ? 1 : settings->verify ? passes : 0;
    estimator->bytes += rounds * passes * pass_bytes;
    estimator->seconds += rounds * (passes * pass_s + untimed * (writes ? pass_s : whole_s));
    for (size_t i = 0; i < cohort->count; i++) {
        estimator->seconds += rounds * passes * pauses_of(cohort->items[i]);
        add_launches(estimator, cohort->items[i], rounds);
    }
    return rounds;
}

static const char *roughly(double seconds)
{
    if (seconds < 120)
        return intern_format("%.0f s", fmax(seconds, 1));
    return seconds < 7200 ? intern_format("%.0f min", seconds / 60)
                          : intern_format("%.1f h", seconds / 3600);
}

static void print_time(const struct estimator *estimator, FILE *out)
{
    const struct settings *settings = &estimator->run->settings;
    const struct results *earlier = estimator->pace.earlier;
    double seconds = estimator->seconds;
    struct text text = {0};
    text_printf(&text, "That takes %s %s", settings->precision > 0 ? "at least" : "about",
                roughly(seconds));
    if (estimator->same)
        text_printf(&text, ", with %zu case%s as fast as in %s", estimator->same,
                    plural(estimator->same), earlier->folder);
    if (estimator->alike)
        text_printf(&text, ", with %zu case%s at the rate that %s had on the same target",
                    estimator->alike, plural(estimator->alike), earlier->folder);
    if (estimator->assumed && earlier)
        text_printf(&text, ", with %zu case%s unlike any in %s", estimator->assumed,
                    plural(estimator->assumed), earlier->folder);
    if (estimator->assumed)
        text_printf(&text, " at an assumed %s/s for each node",
                    format_bytes(estimator->pace.node_rate).text);
    text_printf(&text, ", and %g s for each launch.", LAUNCH_SECONDS);
    if (settings->budget_s > 0 && settings->budget_s < seconds)
        text_printf(&text, " The budget would end it after %s.",
                    format_seconds(settings->budget_s).text);
    if (!earlier)
        text_add(&text, " For a better estimate, give --like DIR or --rate RATE.");
    print_wrapped(out, "%s", text_string(&text));
    text_free(&text);
}

static void print_cost(const struct run *run, const struct pace *pace, double memory, FILE *out)
{
    struct estimator estimator = {.run = run,
                                  .pace = *pace,
                                  .launch_rounds =
                                      xcalloc(run->measurements.count, sizeof(double))};
    if (pace->node_rate == 0)
        estimator.pace.node_rate = USUAL_NODE_RATE;
    index_earlier(&estimator);
    struct cohorts cohorts = cohorts_of(&run->measurements);
    size_t runnable = 0;
    int most = cohorts.count ? 0 : run->settings.rounds, least = run->settings.rounds;
    for (size_t i = 0; i < cohorts.count; i++) {
        int rounds = add_cohort(&estimator, &cohorts.items[i]);
        least = (int)size_min(least, rounds);
        most = (int)size_max(most, rounds);
        runnable += cohorts.items[i].count;
    }
    fputc('\n', out);
    print_wrapped(out,
                  "%zu of %zu cases would run here, in %s%d round%s. They move %s before "
                  "verification, and need up to %s of memory on a node.",
                  runnable, run->measurements.count,
                  least < most ? intern_format("%d to ", least) : "", most, plural((size_t)most),
                  format_bytes(estimator.bytes).text, format_bytes(memory).text);
    if (runnable)
        print_time(&estimator, out);
    cohorts_free(&cohorts);
    map_free(&estimator.by_id);
    map_free(&estimator.by_kind);
    map_free(&estimator.launch_places);
    free(estimator.kinds);
    free(estimator.launch_rounds);
}

/* Returns the most memory that a node needs for a case that would run. */
static double print_cases(struct run *run, FILE *out)
{
    struct param_set varying = digest_varying(&run->measurements);
    struct table table = {0};
    double most = 0;
    for (size_t i = 0; i < run->measurements.count; i++) {
        struct measurement *measurement = run->measurements.items[i];
        double memory = (double)run_preflight(run, measurement, true);
        double bytes = (double)measurement->is.pass_bytes;
        table_left(&table, "case", measurement->is.id);
        digest_add_cells(&table, &varying, measurement);
        table_right(&table, "a pass",
                    intern_format("%s%s", measurement_is_stonewalled(measurement) ? "up to " : "",
                                  bytes > 0 ? format_bytes(bytes).text : ""));
        table_right(&table, "node memory", memory > 0 ? format_bytes(memory).text : "");
        table_left(&table, "here", measurement->is.status == STATUS_OK ? "" : "skipped");
        table_end_row(&table);
        most = measurement->is.status == STATUS_OK ? fmax(most, memory) : most;
    }
    digest_print_common(&run->measurements, &varying, out);
    table_print(&table, out);
    table_free(&table);
    return most;
}

void dry_run_print(struct run *run, const struct pace *pace, FILE *out)
{
    double memory = print_cases(run, out);
    digest_print_skips(&run->measurements, out);
    print_cost(run, pace, memory, out);
    if (!run->allocation.job_id)
        print_wrapped(out,
                      "This is no Slurm job, so `max` is %d and skips are judged by this machine.",
                      run->context.max_ranks);
}
