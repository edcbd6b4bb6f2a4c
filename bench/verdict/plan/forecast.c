#include "bench/verdict/plan/forecast.h"

#include "bench/verdict/compare/verdict.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"
#include "kernels/base/warning.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#define MOST_CREDIBLE_RATIO 20
#define LEAST_UNPADDED_RATIO 0.9
#define LEAST_NOTABLE_RATIO 1.05
/* Bounds whose ends differ more than this settle nothing. */
#define MOST_USEFUL_SPAN 10
/* A failure may begin this many times below the size at which it was seen. */
#define SUSPECT_MARGIN 2

struct question {
    const struct storage *storage;
    const struct demand *demand;
    int picks;
};

/* The sizes at which one choice of tunables worked in one placement. */
struct placement {
    struct result_list cases; /* by rising size */
    double ranks, nodes;      /* as measured */
    double wanted_ranks, wanted_nodes;
    double growth; /* of the ranks that share the storage, from measured to wanted */
};

static int by_size_then_slowest(const void *left, const void *right)
{
    const struct result *a = *(const struct result *const *)left;
    const struct result *b = *(const struct result *const *)right;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? -1 : 1;
    return (a->time.mean_s < b->time.mean_s) - (a->time.mean_s > b->time.mean_s);
}

/* The ok cases, by rising size. Of several shapes with the same bytes, the slowest is kept. */
static struct result_list working_sizes(const struct result_list *cases)
{
    struct result_list sizes = {0};
    for (size_t i = 0; i < cases->count; i++)
        if (cases->items[i]->status == STATUS_OK && cases->items[i]->bytes)
            result_list_add(&sizes, cases->items[i]);
    if (!sizes.count)
        return sizes;
    qsort(sizes.items, sizes.count, sizeof *sizes.items, by_size_then_slowest);
    size_t kept = 1;
    for (size_t i = 1; i < sizes.count; i++)
        if (sizes.items[i]->bytes != sizes.items[kept - 1]->bytes)
            sizes.items[kept++] = sizes.items[i];
    sizes.count = kept;
    return sizes;
}

/* Sets all but `cases`. A wanted count of 0 follows from the other, or from `example`. */
static void place_ranks(const struct result *example, const struct storage *storage,
                        int wanted_ranks, int wanted_nodes, struct placement *placement)
{
    double ranks = fmin(fmax(strtod(example->values[PARAM_RANKS], NULL), 1), INT_MAX);
    double nodes = fmin(fmax((double)example->nodes_used, 1), ranks);
    bool packed = nodes == 1 && !isdigit((unsigned char)*example->values[PARAM_RANKS_PER_NODE]);
    double a_node = packed ? fmax(ranks, storage->ranks_a_node) : ranks / nodes;
    placement->ranks = ranks;
    placement->nodes = nodes;
    placement->wanted_nodes = wanted_nodes   ? wanted_nodes
                              : wanted_ranks ? ceil(wanted_ranks / a_node - 1e-9)
                                             : nodes;
    placement->wanted_ranks =
        wanted_ranks ? wanted_ranks : fmin(round(ranks * placement->wanted_nodes / nodes), INT_MAX);
    placement->growth = placement->wanted_ranks / ranks;
    if (storage->node_local)
        placement->growth = placement->wanted_ranks * nodes / (ranks * placement->wanted_nodes);
}

static const struct result *nearest_size(const struct result_list *sizes, double bytes)
{
    const struct result *nearest = sizes->items[0];
    for (size_t i = 1; i < sizes->count; i++)
        if (fabs(log((double)sizes->items[i]->bytes / bytes)) <
            fabs(log((double)nearest->bytes / bytes)))
            nearest = sizes->items[i];
    return nearest;
}

/* Doublings from the measured placement to the wanted one; nodes only break ties. */
static double placement_distance(const struct placement *placement)
{
    return fabs(log2(placement->growth)) +
           fabs(log2(placement->wanted_nodes / placement->nodes)) / 100;
}

static const struct placement *nearest_placement(const struct placement *all, size_t count)
{
    const struct placement *near = &all[0];
    for (size_t i = 1; i < count; i++) {
        double lead = placement_distance(near) - placement_distance(&all[i]);
        if (lead > 1e-9 || (lead > -1e-9 && all[i].ranks > near->ranks))
            near = &all[i];
    }
    return near;
}

/* The next nearest rank count, on the far side of the wanted one if possible; or NULL. */
static const struct placement *second_placement(const struct placement *all, size_t count,
                                                const struct placement *near)
{
    const struct placement *far = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        bool same_side = (all[i].growth > 1) == (near->growth > 1);
        double cost = placement_distance(&all[i]) + (same_side ? 1000 : 0);
        if (all[i].growth != near->growth && cost < least) {
            far = &all[i];
            least = cost;
        }
    }
    return far;
}

bool is_write(const struct result *result)
{
    return equal(result->values[PARAM_KERNEL], "write");
}

bool is_direct(const struct result *result)
{
    return equal(result->values[PARAM_DIRECT], "true");
}

bool is_source_read(const struct result *result)
{
    return *result->values[PARAM_SOURCE];
}

int forecast_count(const struct forecast *forecast, enum severity severity)
{
    int count = 0;
    for (int id = 0; id < CAVEAT_COUNT; id++)
        count += forecast->caveats[id] && caveat_kinds[id].severity == severity;
    return count;
}

const char *forecast_bytes(const struct forecast *forecast, double bytes)
{
    const char *each = forecast->node_local && forecast->nodes > 1 ? " a node" : "";
    return isnan(bytes) ? "" : intern_format("%s%s", format_bytes(bytes).text, each);
}

static void flag(struct forecast *forecast, enum caveat_id id, bool holds)
{
    forecast->caveats[id] = holds ? "" : NULL;
}

static double measured_ratio(const struct result *result)
{
    return result->file_bytes ? (double)result->bytes / (double)result->file_bytes : 1;
}

bool is_filtered(const struct result *result)
{
    return !*result->values[PARAM_SOURCE] && filter_used(result->values, &result->summary);
}

/* A weak `uniform` has one value. A weak sample may have one too, or may merely be tiled. */
static bool has_trivial_data(const struct result *result)
{
    const char *pattern = result->values[PARAM_PATTERN];
    if (equal(result->verified, "weak") &&
        (starts_with(pattern, "uniform") || measured_ratio(result) > MOST_CREDIBLE_RATIO))
        return true;
    return equal(pattern, "ramp") || equal(pattern, "row-ramp") ||
           starts_with(pattern, "constant") || equal(pattern, "zeros");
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
static double equivalent_bytes(const struct placement *placement, const struct question *question)
{
    double bytes = question->demand->bytes;
    if (question->storage->node_local)
        bytes *= placement->nodes / placement->wanted_nodes;
    if (question->demand->already_stored)
        bytes *= usable_ratio(nearest_size(&placement->cases, bytes));
    return bytes;
}

static struct prediction predict(const struct placement *placement, const struct question *question)
{
    struct size_point *points = xcalloc(placement->cases.count, sizeof *points);
    for (size_t i = 0; i < placement->cases.count; i++)
        points[i] = (struct size_point){(double)placement->cases.items[i]->bytes,
                                        placement->cases.items[i]->time};
    struct prediction prediction = predict_at_size(
        points, placement->cases.count, equivalent_bytes(placement, question), question->picks);
    free(points);
    return prediction;
}

static void adjust_to_placement(const struct placement *near, const struct placement *far,
                                const struct question *question, struct forecast *forecast)
{
    struct prediction *time = &forecast->time;
    if (near->growth != 1) {
        struct prediction other = far ? predict(far, question) : *time;
        *time = predict_at_ranks(time, near->growth, far ? &other : NULL,
                                 far ? near->growth / far->growth : 1);
        flag(forecast, CAVEAT_RANKS, !far || (far->growth > 1) == (near->growth > 1));
    }
    double more_nodes = near->wanted_nodes / near->nodes;
    if (more_nodes == 1 || (far && near->growth != 1 && !forecast->caveats[CAVEAT_RANKS]))
        return;
    flag(forecast, CAVEAT_NODES, true);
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
    if (is_source_read(forecast->nearest))
        return;
    forecast->ratio = usable_ratio(forecast->nearest);
    forecast->space_bytes = ceil(demand->bytes / forecast->ratio) * (demand->copies + 1.0);
    forecast->need_bytes =
        ceil(forecast->space_bytes / (forecast->node_local ? forecast->nodes : 1));
    if (!isnan(demand->capacity_bytes))
        forecast->fit = forecast->need_bytes <= demand->capacity_bytes ? FIT_YES : FIT_NO;
}

/* Stored bytes a second on so many nodes, or INFINITY. Node-local files cross no link. */
static double most_rate(const struct question *question, double nodes)
{
    const struct demand *demand = question->demand;
    double ceiling = demand->ceiling ? demand->ceiling : INFINITY;
    if (question->storage->node_local)
        return ceiling * nodes;
    return demand->link ? fmin(ceiling, demand->link * nodes) : ceiling;
}

static void apply_ceilings(const struct placement *near, const struct question *question,
                           struct forecast *forecast)
{
    const struct demand *demand = question->demand;
    const struct result *nearest = forecast->nearest;
    double rate = most_rate(question, near->wanted_nodes);
    if (isinf(rate))
        return;
    forecast->least_s = demand->bytes / (demand->already_stored ? 1 : usable_ratio(nearest)) / rate;
    flag(forecast, CAVEAT_ABOVE_CEILING,
         (double)nearest->bytes / measured_ratio(nearest) / nearest->time.mean_s >
             most_rate(question, near->nodes));
    if (forecast->time.basis != BASIS_EXTRAPOLATED)
        return;
    flag(forecast, CAVEAT_CEILING, forecast->least_s > forecast->time.low_s);
    if (forecast->least_s >= forecast->time.time_s)
        forecast->caveats[CAVEAT_CEILING] = ", and the real time may be much longer";
    predict_at_least(&forecast->time, forecast->least_s);
}

/* Only a value that the plan chooses can be a trade. */
static void add_caveats(const struct demand *demand, struct forecast *forecast)
{
    const struct result *nearest = forecast->nearest;
    const char **caveats = forecast->caveats;
    const char *size = *nearest->values[PARAM_WORKLOAD] ? "scale" : "shape";
    double plain_bytes = forecast->need_bytes * forecast->ratio;
    for (int id = 0; id < CAVEAT_COUNT; id++)
        if (caveat_kinds[id].weighs & ON_PLAN && !caveats[id])
            caveats[id] = case_caveat(
                nearest, id, caveat_kinds[id].severity == SEVERITY_TRADE ? &demand->chosen : NULL);
    if (caveats[CAVEAT_SYNTHETIC] && forecast->ratio > LEAST_NOTABLE_RATIO)
        caveats[CAVEAT_SYNTHETIC] = intern_format(
            " (uncompressed, the files take %s%s)", forecast_bytes(forecast, plain_bytes),
            plain_bytes > forecast->capacity_bytes ? " and do not fit" : "");
    if (forecast->ratio > 1 && result_warns(nearest, WARN_WINDOW))
        caveats[CAVEAT_WINDOW] = size;
    if (forecast->ratio < LEAST_UNPADDED_RATIO && caveats[CAVEAT_SIZE])
        caveats[CAVEAT_PADDING] = size;
    flag(forecast, CAVEAT_RATIO, ratio_is_inflated(nearest));
    flag(forecast, CAVEAT_WIDE, forecast->time.high_s > MOST_USEFUL_SPAN * forecast->time.low_s);
    flag(forecast, CAVEAT_FEW_ROUNDS, forecast->time.few_rounds);
}

/* The one tunable in which two cases differ, where it applies to both; or NO_AXIS. */
static int sole_difference(const struct result *a, const struct result *b)
{
    int found = NO_AXIS;
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (a->values[id] == b->values[id] ||
            (!empty_is_a_value(id) && (!*a->values[id] || !*b->values[id])))
            continue;
        if (found != NO_AXIS)
            return NO_AXIS;
        found = id;
    }
    return found;
}

static void add_suspects(const struct result *failure, const struct result_list *same_work,
                         struct suspects *suspects)
{
    struct param_set blamed = {0};
    for (size_t i = 0; i < same_work->count; i++) {
        const struct result *rival = same_work->items[i];
        int id = rival->status == STATUS_OK ? sole_difference(failure, rival) : NO_AXIS;
        if (id == NO_AXIS || blamed.has[id])
            continue;
        blamed.has[id] = true;
        *APPEND(suspects->items, suspects->count) = (struct suspect){id, failure};
    }
}

struct suspects find_suspects(const struct results *run)
{
    struct suspects suspects = {0};
    struct result_list cases = {0};
    for (size_t i = 0; i < run->count; i++)
        result_list_add(&cases, &run->items[i]);
    struct groups workloads = group_by(&cases, work_params());
    for (size_t i = 0; i < workloads.count; i++)
        for (size_t j = 0; j < workloads.items[i].count; j++)
            if (result_has_failed(workloads.items[i].items[j]))
                add_suspects(workloads.items[i].items[j], &workloads.items[i], &suspects);
    groups_free(&workloads);
    result_list_free(&cases);
    return suspects;
}

/* Stacks fail from some size of a rank's part on. So another workload's failure counts if its part
 * is larger than those measured here, and not far above the wanted one. */
static const char *failure_ahead(const struct placement *near, const struct demand *demand)
{
    const struct result *largest = near->cases.items[near->cases.count - 1];
    for (size_t i = 0; i < demand->suspects.count; i++) {
        const struct suspect *suspect = &demand->suspects.items[i];
        const struct result *failure = suspect->failure;
        double part = (double)failure->bytes / fmax(strtod(failure->values[PARAM_RANKS], NULL), 1);
        if (failure->values[suspect->param] == largest->values[suspect->param] &&
            failure->values[PARAM_API] == largest->values[PARAM_API] &&
            is_write(failure) == is_write(largest) && part > (double)largest->bytes / near->ranks &&
            part <= SUSPECT_MARGIN * demand->bytes / near->wanted_ranks)
            return intern_format("%s failed (%s) at %s with ranks=%s",
                                 describe_values(failure->values, PARAM_SET(suspect->param)),
                                 status_name(failure->status),
                                 format_bytes((double)failure->bytes).text,
                                 failure->values[PARAM_RANKS]);
    }
    return NULL;
}

static void fill_forecast(const struct placement *all, size_t count,
                          const struct question *question, struct forecast *forecast)
{
    const struct placement *near = nearest_placement(all, count);
    double bytes = equivalent_bytes(near, question);
    forecast->nearest = nearest_size(&near->cases, bytes);
    forecast->ranks = (int)near->wanted_ranks;
    forecast->nodes = (int)near->wanted_nodes;
    forecast->time = predict(near, question);
    flag(forecast, CAVEAT_SIZE, forecast->time.basis == BASIS_EXTRAPOLATED);
    forecast->distance = placement_distance(near);
    if (forecast->caveats[CAVEAT_SIZE])
        forecast->distance += fabs(log2(bytes / (double)forecast->nearest->bytes));
    adjust_to_placement(near, second_placement(all, count, near), question, forecast);
    if (!forecast->failure)
        forecast->caveats[CAVEAT_FAILED_LARGER] = failure_ahead(near, question->demand);
    add_space(question, forecast);
    apply_ceilings(near, question, forecast);
    add_caveats(question->demand, forecast);
    struct proposal proposal = proposal_of(forecast->nearest->values, NULL);
    struct safety safety = safety_judge(question->demand->basis, &proposal);
    forecast->clearance = safety.clearance;
    forecast->check = safety.sentence;
    double stored = question->demand->bytes /
                    (question->demand->already_stored ? 1 : usable_ratio(forecast->nearest));
    forecast->beyond_memory = stored > question->storage->memory_bytes * near->wanted_nodes;
}

static const struct result *first_failure(const struct result_list *cases)
{
    for (size_t i = 0; i < cases->count; i++)
        if (result_has_failed(cases->items[i]))
            return cases->items[i];
    return NULL;
}

static struct forecast blank_forecast(const struct result_list *cases,
                                      const struct question *question)
{
    struct placement placement = {0};
    place_ranks(cases->items[0], question->storage, question->demand->ranks,
                question->demand->nodes, &placement);
    return (struct forecast){
        .nearest = cases->items[0],
        .failure = first_failure(cases),
        .ranks = (int)placement.wanted_ranks,
        .nodes = (int)placement.wanted_nodes,
        .time = {.time_s = NAN, .worst_s = NAN, .low_s = NAN, .high_s = NAN, .model_error = NAN},
        .least_s = NAN,
        .ratio = NAN,
        .space_bytes = NAN,
        .need_bytes = NAN,
        .capacity_bytes = question->demand->capacity_bytes,
        .node_local = question->storage->node_local,
        .fit = FIT_UNKNOWN,
        .caveats[CAVEAT_FAILED] = first_failure(cases) ? "" : NULL,
    };
}

static struct forecast forecast_tunables(const struct result_list *cases,
                                         const struct question *question)
{
    struct forecast forecast = blank_forecast(cases, question);
    struct groups placements = group_by(cases, PLACEMENT_PARAMS);
    struct placement *all = NULL;
    size_t count = 0;
    for (size_t i = 0; i < placements.count; i++) {
        struct placement placement = {.cases = working_sizes(&placements.items[i])};
        if (!placement.cases.count)
            continue;
        place_ranks(placement.cases.items[0], question->storage, question->demand->ranks,
                    question->demand->nodes, &placement);
        *APPEND(all, count) = placement;
    }
    if (count)
        fill_forecast(all, count, question, &forecast);
    for (size_t i = 0; i < count; i++)
        result_list_free(&all[i].cases);
    free(all);
    groups_free(&placements);
    return forecast;
}

static int departures(const struct forecast *forecast, const struct demand *demand)
{
    int count = 0;
    for (int id = 0; id < PARAM_COUNT; id++)
        count += demand->chosen.has[id] && is_changed(forecast->nearest->values, id);
    return count;
}

static bool clearly_gains(const struct forecast *candidate, const struct forecast *usual)
{
    const struct estimate *own = &candidate->nearest->time, *other = &usual->nearest->time;
    struct estimate after = estimate_scaled(own, candidate->time.time_s / own->mean_s);
    struct estimate before = estimate_scaled(other, usual->time.time_s / other->mean_s);
    return judge_candidate("", &before, "", &after, 1).decision == DECISION_USE;
}

/* Speed counts last: first the tunables must work, fit or come nearest to it, and have been
 * measured near the demand, over enough rounds. As in a verdict, a default stays unless leaving it
 * surely gains. */
static bool is_better(const struct forecast *a, const struct forecast *b,
                      const struct demand *demand)
{
    const int leads[] = {
        !isnan(a->time.time_s) - !isnan(b->time.time_s),
        (b->clearance == CLEARANCE_REFUSED) - (a->clearance == CLEARANCE_REFUSED),
        !a->failure - !b->failure,
        forecast_count(b, SEVERITY_VOID) - forecast_count(a, SEVERITY_VOID),
        !a->caveats[CAVEAT_FAILED_LARGER] - !b->caveats[CAVEAT_FAILED_LARGER],
        !a->caveats[CAVEAT_UNVERIFIED] - !b->caveats[CAVEAT_UNVERIFIED],
        !a->caveats[CAVEAT_RATIO] - !b->caveats[CAVEAT_RATIO],
        (int)a->fit - (int)b->fit,
        a->fit == FIT_NO ? (a->need_bytes < b->need_bytes) - (a->need_bytes > b->need_bytes) : 0,
        forecast_count(b, SEVERITY_DOUBT) - forecast_count(a, SEVERITY_DOUBT),
        (int)lround(b->distance - a->distance),
        !a->caveats[CAVEAT_FEW_ROUNDS] - !b->caveats[CAVEAT_FEW_ROUNDS],
    };
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i])
            return leads[i] > 0;
    int more = departures(a, demand) - departures(b, demand);
    if (!more || isnan(a->time.time_s))
        return a->time.time_s < b->time.time_s;
    return more > 0 ? clearly_gains(a, b) : !clearly_gains(b, a);
}

struct forecast forecast_workload(const struct result_list *cases, const struct storage *storage,
                                  const struct demand *demand)
{
    struct groups choices = group_by(cases, tunable_params());
    struct question question = {storage, demand, (int)choices.count};
    struct forecast best = {0}, refused = {.time.time_s = INFINITY};
    for (size_t i = 0; i < choices.count; i++) {
        struct forecast forecast = forecast_tunables(&choices.items[i], &question);
        if (!i || is_better(&forecast, &best, demand))
            best = forecast;
        if (forecast.clearance == CLEARANCE_REFUSED && forecast.time.time_s < refused.time.time_s)
            refused = forecast;
    }
    if (refused.time.time_s < best.time.time_s && best.clearance != CLEARANCE_REFUSED) {
        best.refused = refused.nearest;
        best.refusal = refused.check;
    }
    best.failure = best.failure ? best.failure : first_failure(cases);
    groups_free(&choices);
    return best;
}
