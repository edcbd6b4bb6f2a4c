#include "bench/verdict/plan/forecast.h"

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

struct forecast_inquiry {
    const struct storage *storage;
    const struct demand *demand; /* with its ranks and nodes filled in */
    int picks;
};

/* The sizes at which one choice of tunables worked in one placement. */
struct size_sweep {
    struct result_list cases; /* by rising size */
    double ranks, nodes;      /* as measured */
    double growth;            /* of the ranks that share the storage, from measured to wanted */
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

static double ranks_of(const struct result *result)
{
    return fmin(fmax(strtod(result->values[PARAM_RANKS], NULL), 1), INT_MAX);
}

static double nodes_of(const struct result *result)
{
    return fmin(fmax((double)result->nodes_used, 1), ranks_of(result));
}

/* A count that is not given follows from the other, as in the case with the nearest number of
 * ranks. An overfilled single node does not tell how many ranks a node holds, so it takes all. */
void place_demand(const struct result_list *cases, const struct storage *storage,
                  struct demand *demand)
{
    const struct result *example = cases->items[0];
    double wanted = demand->ranks ? demand->ranks : INT_MAX;
    for (size_t i = 1; i < cases->count; i++)
        if (fabs(log(ranks_of(cases->items[i]) / wanted)) < fabs(log(ranks_of(example) / wanted)))
            example = cases->items[i];
    double ranks = ranks_of(example), nodes = nodes_of(example), a_node = ranks / nodes;
    if (nodes == 1 && !isdigit((unsigned char)*example->values[PARAM_RANKS_PER_NODE]))
        a_node = ranks > storage->ranks_a_node ? wanted : fmax(ranks, storage->ranks_a_node);
    if (!demand->nodes)
        demand->nodes = (int)(demand->ranks ? ceil(wanted / a_node - 1e-9) : nodes);
    if (!demand->ranks)
        demand->ranks = (int)fmin(round(ranks * demand->nodes / nodes), INT_MAX);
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
static double placement_distance(const struct size_sweep *placement, const struct demand *demand)
{
    return fabs(log2(placement->growth)) + fabs(log2(demand->nodes / placement->nodes)) / 100;
}

static const struct size_sweep *nearest_placement(const struct size_sweep *all, size_t count,
                                                  const struct demand *demand)
{
    const struct size_sweep *near = &all[0];
    for (size_t i = 1; i < count; i++) {
        double lead = placement_distance(near, demand) - placement_distance(&all[i], demand);
        if (lead > 1e-9 || (lead > -1e-9 && all[i].ranks > near->ranks))
            near = &all[i];
    }
    return near;
}

/* The nearest placement on the far side of the wanted one, or NULL. */
static const struct size_sweep *opposite_placement(const struct size_sweep *all, size_t count,
                                                   const struct size_sweep *near,
                                                   const struct forecast_inquiry *question)
{
    const struct demand *demand = question->demand;
    const struct size_sweep *far = NULL;
    for (const struct size_sweep *each = all; each < all + count; each++) {
        bool around = question->storage->node_local ||
                      (each->nodes - demand->nodes) * (near->nodes - demand->nodes) <= 0;
        if (around && log(each->growth) * log(near->growth) < 0 &&
            (!far || placement_distance(each, demand) < placement_distance(far, demand)))
            far = each;
    }
    return far;
}

bool cases_agree(const struct result *a, const struct result *b, struct param_set set)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (set.has[id] && a->values[id] != b->values[id])
            return false;
    return true;
}

/* A replay is planned as one output: all that its program moved, and the files that it wrote. */
bool is_write(const struct result *result)
{
    return equal(result->values[PARAM_KERNEL], "write") || *result->values[PARAM_RECORDING];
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

bool forecast_is_usable(const struct forecast *forecast)
{
    return !isnan(forecast->time.time_s) && !forecast->caveats[CAVEAT_FAILED] &&
           forecast->clearance != CLEARANCE_REFUSED;
}

static void flag(struct forecast *forecast, enum caveat_id id, bool holds)
{
    forecast->caveats[id] = holds ? "" : NULL;
}

static double measured_ratio(const struct result *result)
{
    return result->file_bytes && !*result->values[PARAM_RECORDING]
               ? (double)result->bytes / (double)result->file_bytes
               : 1;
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
    return is_filtered(result) &&
           (has_trivial_data(result) || result_warns(result, WARN_REPEATED) ||
            result_warns(result, WARN_UNSTORED));
}

static double usable_ratio(const struct result *result)
{
    double ratio = measured_ratio(result);
    return is_filtered(result) && !ratio_is_inflated(result) ? ratio : fmin(ratio, 1);
}

/* A replay's files are smaller than its bytes by what it reads, or writes more than once. */
static double ratio_for_space(const struct result *result)
{
    return *result->values[PARAM_RECORDING] && result->file_bytes
               ? (double)result->bytes / (double)result->file_bytes
               : usable_ratio(result);
}

/* The size that loads the measured nodes as the demand loads the wanted ones. */
static double equivalent_bytes(const struct size_sweep *placement,
                               const struct forecast_inquiry *question)
{
    double bytes = question->demand->bytes;
    if (question->storage->node_local)
        bytes *= placement->nodes / question->demand->nodes;
    if (question->demand->already_stored)
        bytes *= usable_ratio(nearest_size(&placement->cases, bytes));
    return bytes;
}

static struct prediction predict(const struct size_sweep *placement,
                                 const struct forecast_inquiry *question)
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

static struct limits limits_at(const struct size_sweep *all, size_t count,
                               const struct size_sweep *near,
                               const struct forecast_inquiry *question)
{
    bool local = question->storage->node_local;
    struct load *loads = xcalloc(count, sizeof *loads);
    for (size_t i = 0; i < count; i++) {
        const struct result *nearest =
            nearest_size(&all[i].cases, equivalent_bytes(&all[i], question));
        double movers = fmax(fmin(nearest->summary.number[METRIC_DATA_RANKS], all[i].ranks), 1);
        double apart = local ? all[i].nodes : 1;
        loads[i] = (struct load){all[i].ranks / apart, all[i].nodes / apart, movers / apart,
                                 predict(&all[i], question)};
    }
    double bytes = question->demand->bytes / (local ? question->demand->nodes : 1);
    struct limits limits = limits_fit(loads, count, &loads[near - all], bytes, local);
    free(loads);
    return limits;
}

static void adjust_to_placement(const struct size_sweep *near, const struct size_sweep *far,
                                const struct forecast_inquiry *question, struct forecast *forecast)
{
    struct prediction *time = &forecast->time;
    double more_nodes = forecast->nodes / near->nodes;
    double more_sharing = forecast->node_local ? 1 : more_nodes;
    if (far) {
        struct prediction other = predict(far, question);
        *time = predict_between(time, &other, log(near->growth) / log(near->growth / far->growth));
    } else if (near->growth != 1 || more_sharing != 1) {
        forecast->placement_span =
            limits_carry(&forecast->limits, near->growth, more_sharing, time);
    }
    flag(forecast, CAVEAT_RANKS, !far && near->growth != 1);
    flag(forecast, CAVEAT_NODES, more_nodes != 1 && (!far || forecast->node_local));
    if (more_nodes == more_sharing)
        return;
    /* Each node has its own disk, but the write waits for the slowest. */
    time->low_s = fmin(time->low_s, time->time_s);
    time->high_s = fmax(time->high_s, time->worst_s);
    time->basis = BASIS_EXTRAPOLATED;
}

/* On Lustre one output reaches only the OSTs of its layout, which may lie in another pool than the
 * folder's. More files than were measured would reach more of them, but none beyond that pool. */
static void heed_layout(const struct demand *demand, struct forecast *forecast)
{
    const struct metric_row *seen = &forecast->nearest->summary;
    double room = seen->number[METRIC_ROOM_BYTES], for_all = room * (demand->copies + 1.0);
    bool same_files = forecast->ranks <= ranks_of(forecast->nearest) ||
                      (seen->text[METRIC_FILES] && equal(seen->text[METRIC_FILES], "shared"));
    if (isnan(room))
        return;
    forecast->capacity_bytes = seen->number[METRIC_LAYOUT_ROOM_BYTES];
    forecast->limited_by = seen->text[METRIC_LAYOUT_ROOM_LIMIT];
    forecast->striped_narrowly = same_files && for_all < forecast->capacity_bytes;
    if (forecast->striped_narrowly) {
        forecast->capacity_bytes = for_all;
        forecast->limited_by = seen->text[METRIC_ROOM_LIMIT];
    }
}

static void add_space(const struct forecast_inquiry *question, struct forecast *forecast)
{
    const struct demand *demand = question->demand;
    if (is_source_read(forecast->nearest))
        return;
    forecast->ratio = demand->already_stored ? 1 : ratio_for_space(forecast->nearest);
    forecast->space_bytes = ceil(demand->bytes / forecast->ratio) * (demand->copies + 1.0);
    forecast->need_bytes =
        ceil(forecast->space_bytes / (forecast->node_local ? forecast->nodes : 1));
    if (!demand->capacity_given) {
        forecast->limited_by = question->storage->limited_by;
        heed_layout(demand, forecast);
    }
    if (!isnan(forecast->capacity_bytes))
        forecast->fit = forecast->need_bytes <= forecast->capacity_bytes ? FIT_YES : FIT_NO;
}

/* Stored bytes a second on so many nodes, or INFINITY. Node-local files cross no link. */
static double most_rate(const struct forecast_inquiry *question, double nodes)
{
    const struct demand *demand = question->demand;
    double ceiling = demand->ceiling ? demand->ceiling : INFINITY;
    if (question->storage->node_local)
        return ceiling * nodes;
    return demand->link ? fmin(ceiling, demand->link * nodes) : ceiling;
}

static void apply_ceilings(const struct size_sweep *near, const struct forecast_inquiry *question,
                           struct forecast *forecast)
{
    const struct demand *demand = question->demand;
    const struct result *nearest = forecast->nearest;
    double rate = most_rate(question, demand->nodes);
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
    if (forecast->node_local && forecast->nodes > 1)
        caveats[CAVEAT_PER_NODE] = nearest->values[PARAM_TARGET];
    flag(forecast, CAVEAT_RATIO, ratio_is_inflated(nearest));
    flag(forecast, CAVEAT_WIDE, forecast->time.high_s > MOST_USEFUL_SPAN * forecast->time.low_s);
    flag(forecast, CAVEAT_FEW_ROUNDS, forecast->time.few_rounds);
}

/* Stacks fail from some size of a rank's part on. So another workload's failure counts if its part
 * is larger than those measured here, and not far above the wanted one. */
static const char *failure_ahead(const struct size_sweep *near, const struct demand *demand)
{
    const struct result *largest = near->cases.items[near->cases.count - 1];
    for (size_t i = 0; i < demand->suspects.count; i++) {
        const struct suspect *suspect = &demand->suspects.items[i];
        const struct result *failure = suspect->failure;
        double part = (double)failure->bytes / ranks_of(failure);
        if (failure->values[suspect->param] == largest->values[suspect->param] &&
            failure->values[PARAM_API] == largest->values[PARAM_API] &&
            is_write(failure) == is_write(largest) && part > (double)largest->bytes / near->ranks &&
            part <= SUSPECT_MARGIN * demand->bytes / demand->ranks)
            return intern_format("%s failed (%s) at %s with ranks=%s",
                                 describe_values(failure->values, PARAM_SET(suspect->param)),
                                 status_name(failure->status),
                                 format_bytes((double)failure->bytes).text,
                                 failure->values[PARAM_RANKS]);
    }
    return NULL;
}

void forecast_check(struct forecast *forecast, const char *const *values,
                    const struct demand *demand)
{
    struct proposal proposal = proposal_of(values, NULL);
    struct safety safety = safety_judge(demand->basis, &proposal);
    forecast->clearance = safety.clearance;
    forecast->check = safety.sentence;
}

static void fill_forecast(const struct size_sweep *all, size_t count,
                          const struct forecast_inquiry *question, struct forecast *forecast)
{
    const struct size_sweep *near = nearest_placement(all, count, question->demand);
    double bytes = equivalent_bytes(near, question);
    forecast->nearest = nearest_size(&near->cases, bytes);
    forecast->time = predict(near, question);
    forecast->unscaled_s = forecast->time.time_s;
    forecast->limits = limits_at(all, count, near, question);
    flag(forecast, CAVEAT_SIZE, forecast->time.basis == BASIS_EXTRAPOLATED);
    forecast->distance = placement_distance(near, question->demand);
    if (forecast->caveats[CAVEAT_SIZE])
        forecast->distance += fabs(log2(bytes / (double)forecast->nearest->bytes));
    adjust_to_placement(near, opposite_placement(all, count, near, question), question, forecast);
    if (!forecast->failure)
        forecast->caveats[CAVEAT_FAILED_LARGER] = failure_ahead(near, question->demand);
    add_space(question, forecast);
    apply_ceilings(near, question, forecast);
    add_caveats(question->demand, forecast);
    forecast_check(forecast, forecast->nearest->values, question->demand);
    double stored = question->demand->bytes /
                    (question->demand->already_stored ? 1 : usable_ratio(forecast->nearest));
    forecast->beyond_memory = stored > question->storage->memory_bytes * forecast->nodes;
}

const struct result *first_failure(const struct result_list *cases)
{
    for (size_t i = 0; i < cases->count; i++)
        if (result_has_failed(cases->items[i]))
            return cases->items[i];
    return NULL;
}

static struct forecast blank_forecast(const struct result_list *cases,
                                      const struct forecast_inquiry *question)
{
    return (struct forecast){
        .nearest = cases->items[0],
        .failure = first_failure(cases),
        .ranks = question->demand->ranks,
        .nodes = question->demand->nodes,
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

struct forecast forecast_tunables(const struct result_list *cases, const struct storage *storage,
                                  const struct demand *demand, int picks)
{
    const struct forecast_inquiry *question = &(struct forecast_inquiry){storage, demand, picks};
    struct forecast forecast = blank_forecast(cases, question);
    struct groups placements = group_by(cases, PLACEMENT_PARAMS);
    struct size_sweep *all = NULL;
    size_t count = 0;
    for (size_t i = 0; i < placements.count; i++) {
        struct size_sweep placement = {.cases = working_sizes(&placements.items[i])};
        if (!placement.cases.count)
            continue;
        placement.ranks = ranks_of(placement.cases.items[0]);
        placement.nodes = nodes_of(placement.cases.items[0]);
        placement.growth = forecast.node_local ? forecast.ranks * placement.nodes /
                                                     (placement.ranks * forecast.nodes)
                                               : forecast.ranks / placement.ranks;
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
