#include "bench/plan/forecast.h"

#include "bench/plan/sizes.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <math.h>
#include <stdlib.h>

#define MOST_CREDIBLE_RATIO 20
#define LEAST_UNPADDED_RATIO 0.9

struct question {
    const struct storage *storage;
    const struct demand *demand;
    int picks;
};

static bool is_filtered(const struct result *result)
{
    return *result->values[PARAM_FILTER] && !equal(result->values[PARAM_FILTER], "none");
}

static double measured_ratio(const struct result *result)
{
    return result->file_bytes ? (double)result->bytes / (double)result->file_bytes : 1;
}

/* A weak `uniform` has one value. A weak sample may have one too, or may merely be tiled. */
static bool has_trivial_data(const struct result *result)
{
    const char *pattern = result->values[PARAM_PATTERN];
    if (equal(result->verified, "weak") &&
        (starts_with(pattern, "uniform") || measured_ratio(result) > MOST_CREDIBLE_RATIO))
        return true;
    return equal(pattern, "ramp") || equal(pattern, "constant") || equal(pattern, "zeros");
}

static bool ratio_is_inflated(const struct result *result)
{
    return is_filtered(result) && (has_trivial_data(result) || result_warns(result, WARN_REPEATED));
}

static double usable_ratio(const struct result *result)
{
    double ratio = measured_ratio(result);
    return is_filtered(result) && !ratio_is_inflated(result) ? ratio : fmin(ratio, 1);
}

/* The size that loads the measured nodes as the demand loads the wanted ones. */
static double equivalent_bytes(const struct series *series, const struct question *question)
{
    double bytes = question->demand->bytes;
    if (question->storage->node_local)
        bytes *= series->nodes / series->wanted_nodes;
    if (question->demand->already_stored)
        bytes *= usable_ratio(nearest_size(&series->cases, bytes));
    return bytes;
}

static struct prediction predict(const struct series *series, const struct question *question)
{
    struct size_point *points = xcalloc(series->cases.count, sizeof *points);
    for (size_t i = 0; i < series->cases.count; i++)
        points[i] = (struct size_point){(double)series->cases.items[i]->bytes,
                                        series->cases.items[i]->time};
    struct prediction prediction = predict_at_size(
        points, series->cases.count, equivalent_bytes(series, question), question->picks);
    free(points);
    return prediction;
}

static void adjust_to_placement(const struct series *near, const struct series *far,
                                const struct question *question, struct forecast *forecast)
{
    struct prediction *time = &forecast->time;
    if (near->growth != 1) {
        struct prediction other = far ? predict(far, question) : *time;
        *time = predict_at_ranks(time, near->growth, far ? &other : NULL,
                                 far ? near->growth / far->growth : 1);
        forecast->caveats[CAVEAT_RANKS] = !far || (far->growth > 1) == (near->growth > 1);
    }
    double more_nodes = near->wanted_nodes / near->nodes;
    if (more_nodes == 1 || (far && near->growth != 1 && !forecast->caveats[CAVEAT_RANKS]))
        return;
    forecast->caveats[CAVEAT_NODES] = true;
    if (question->storage->node_local) {
        /* Each node has its own disk, but the write waits for the slowest. */
        time->low_s = fmin(time->low_s, time->time_s);
        time->high_s = fmax(time->high_s, time->worst_s);
    } else {
        time->low_s = fmin(time->low_s, time->time_s / fmax(more_nodes, 1));
        time->high_s = fmax(time->high_s, time->time_s / fmin(more_nodes, 1));
    }
    time->basis = BASIS_EXTRAPOLATED;
}

static void add_space(const struct question *question, struct forecast *forecast)
{
    const struct demand *demand = question->demand;
    forecast->ratio = usable_ratio(forecast->source);
    forecast->space_bytes = ceil(demand->bytes / forecast->ratio) * (demand->copies + 1.0);
    forecast->need_bytes =
        ceil(forecast->space_bytes / (forecast->node_local ? forecast->nodes : 1));
    if (!isnan(demand->capacity_bytes))
        forecast->fit = forecast->need_bytes <= demand->capacity_bytes ? FIT_YES : FIT_NO;
}

static void add_caveats(const struct storage *storage, struct forecast *forecast)
{
    const struct result *source = forecast->source;
    bool reads = equal(source->values[PARAM_KERNEL], "read");
    bool *caveats = forecast->caveats;
    caveats[CAVEAT_UNVERIFIED] =
        !equal(source->verified, "yes") && !equal(source->verified, "weak");
    caveats[CAVEAT_CACHE] = storage->in_memory || result_warns(source, WARN_CACHED) ||
                            (reads ? equal(source->values[PARAM_CACHE], "warm")
                                   : equal(source->values[PARAM_SYNC], "false"));
    caveats[CAVEAT_RATIO] = ratio_is_inflated(source);
    caveats[CAVEAT_WINDOW] = forecast->ratio > 1 && result_warns(source, WARN_WINDOW);
    caveats[CAVEAT_PADDING] = forecast->ratio < LEAST_UNPADDED_RATIO && caveats[CAVEAT_SIZE];
    caveats[CAVEAT_FEW_ROUNDS] = forecast->time.few_rounds;
    caveats[CAVEAT_NOISY] = result_warns(source, WARN_NOISY);
    caveats[CAVEAT_OVERSUBSCRIBED] = result_warns(source, WARN_OVERSUBSCRIBED);
}

static void fill_forecast(const struct series *all, size_t count, const struct question *question,
                          struct forecast *forecast)
{
    const struct series *near = nearest_placement(all, count);
    double bytes = equivalent_bytes(near, question);
    forecast->source = nearest_size(&near->cases, bytes);
    forecast->ranks = (int)near->wanted_ranks;
    forecast->nodes = (int)near->wanted_nodes;
    forecast->time = predict(near, question);
    forecast->caveats[CAVEAT_SIZE] = forecast->time.basis == BASIS_EXTRAPOLATED;
    forecast->stretch = series_remoteness(near);
    if (forecast->caveats[CAVEAT_SIZE])
        forecast->stretch += fabs(log2(bytes / (double)forecast->source->bytes));
    adjust_to_placement(near, second_placement(all, count, near), question, forecast);
    add_space(question, forecast);
    add_caveats(question->storage, forecast);
}

static const struct result *first_failure(const struct result_list *cases)
{
    for (size_t i = 0; i < cases->count; i++)
        if (status_is_failure(cases->items[i]->status))
            return cases->items[i];
    return NULL;
}

static struct forecast blank_forecast(const struct result_list *cases,
                                      const struct question *question)
{
    struct series series = {0};
    series_place(cases->items[0], question->storage, question->demand->ranks,
                 question->demand->nodes, &series);
    return (struct forecast){
        .source = cases->items[0],
        .ranks = (int)series.wanted_ranks,
        .nodes = (int)series.wanted_nodes,
        .time = {.time_s = NAN, .worst_s = NAN, .low_s = NAN, .high_s = NAN, .model_error = NAN},
        .ratio = NAN,
        .space_bytes = NAN,
        .need_bytes = NAN,
        .capacity_bytes = question->demand->capacity_bytes,
        .node_local = question->storage->node_local,
        .fit = FIT_UNKNOWN,
        .caveats[CAVEAT_FAILED] = first_failure(cases) != NULL,
    };
}

static struct forecast forecast_tunables(const struct result_list *cases,
                                         const struct question *question)
{
    struct forecast forecast = blank_forecast(cases, question);
    struct groups placements = group_by(cases, PLACEMENT_PARAMS);
    struct series *all = NULL;
    size_t count = 0;
    for (size_t i = 0; i < placements.count; i++) {
        struct series series = {.cases = working_sizes(&placements.items[i])};
        if (!series.cases.count)
            continue;
        series_place(series.cases.items[0], question->storage, question->demand->ranks,
                     question->demand->nodes, &series);
        *APPEND(all, count) = series;
    }
    if (count)
        fill_forecast(all, count, question, &forecast);
    for (size_t i = 0; i < count; i++)
        result_list_free(&all[i].cases);
    free(all);
    groups_free(&placements);
    return forecast;
}

/* Speed counts last: first the tunables must work, fit or come nearest to it, and have been
 * measured near the demand. */
static bool is_better(const struct forecast *a, const struct forecast *b)
{
    const int leads[] = {
        !isnan(a->time.time_s) - !isnan(b->time.time_s),
        b->caveats[CAVEAT_FAILED] - a->caveats[CAVEAT_FAILED],
        b->caveats[CAVEAT_UNVERIFIED] - a->caveats[CAVEAT_UNVERIFIED],
        b->caveats[CAVEAT_RATIO] - a->caveats[CAVEAT_RATIO],
        (int)a->fit - (int)b->fit,
        a->fit == FIT_NO ? (a->need_bytes < b->need_bytes) - (a->need_bytes > b->need_bytes) : 0,
        (int)lround(b->stretch - a->stretch),
    };
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i])
            return leads[i] > 0;
    return a->time.time_s < b->time.time_s;
}

struct forecast forecast_workload(const struct result_list *cases, const struct storage *storage,
                                  const struct demand *demand)
{
    struct groups choices = group_by(cases, tunable_params());
    struct question question = {storage, demand, (int)choices.count};
    struct forecast best = forecast_tunables(&choices.items[0], &question);
    best.failure = first_failure(&choices.items[0]);
    for (size_t i = 1; i < choices.count; i++) {
        struct forecast forecast = forecast_tunables(&choices.items[i], &question);
        forecast.failure = first_failure(&choices.items[i]);
        if (is_better(&forecast, &best))
            best = forecast;
    }
    best.failure = best.failure ? best.failure : first_failure(cases);
    groups_free(&choices);
    return best;
}
