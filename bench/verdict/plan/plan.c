#include "bench/verdict/plan/plan.h"

#include "bench/case/params/case.h"
#include "bench/case/system/filesystem.h"
#include "bench/verdict/plan/tunables.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <math.h>
#include <stdlib.h>

static double number_in(const struct node *map, const char *key)
{
    const char *text = node_text(map, key);
    double value;
    return text && parse_real(text, &value, &(struct problem){0}) == 0 ? value : NAN;
}

/* Only a launch on several nodes shows whether they share a folder; else the type must tell. */
static bool is_node_local(const struct node *file_system, const char *type)
{
    const char *text = node_text(file_system, "shared");
    bool shared;
    if (text && parse_flag(text, &shared, &(struct problem){0}) == 0)
        return !shared;
    return filesystem_is_local(type);
}

/* `cases` all used one target. `manifest` may be NULL. */
static struct storage storage_of(const struct node *manifest, const struct result_list *cases)
{
    const struct node *file_system =
        node_find(node_find(manifest, "file_systems"), cases->items[0]->values[PARAM_TARGET]);
    const struct node *hosts = node_find(manifest, "hosts");
    const struct node *allocation = node_find(manifest, "allocation");
    const char *type = node_text(file_system, "type");
    for (size_t i = 0; (!type || !*type) && i < cases->count; i++)
        type = cases->items[i]->fs_type;
    type = type ? type : "";
    struct storage storage = {
        .type = type,
        /* Every node must see a source. */
        .node_local = !is_source_read(cases->items[0]) && is_node_local(file_system, type),
        .in_memory = equal(type, "tmpfs") || equal(type, "ramfs"),
        .free_bytes = number_in(file_system, node_find(file_system, "usable_bytes") ? "usable_bytes"
                                                                                    : "free_bytes"),
        .limited_by = node_text(file_system, "limited_by"),
        .memory_bytes = NAN,
        .ranks_a_node = number_in(allocation, "max_ranks") / number_in(allocation, "max_nodes"),
    };
    for (size_t i = 0; hosts && i < hosts->count; i++)
        storage.memory_bytes =
            fmin(storage.memory_bytes, number_in(hosts->children[i], "memory_bytes"));
    return storage;
}

/* The time of a few pieces says nothing of a whole file. */
static bool is_plannable(const struct result *result)
{
    return (is_write(result) || equal(result->values[PARAM_KERNEL], "read")) &&
           !moves_part_of_file(result->values);
}

const char *target_of(const struct result *result)
{
    return is_source_read(result) ? intern("source") : result->values[PARAM_TARGET];
}

/* The parameters in which the cases behind one row agree. */
static struct param_set row_params(const struct plan_request *request)
{
    struct param_set set = params_without(work_params(), PARAM_SET(PARAM_SHAPE, PARAM_SCALE));
    return request->ranks || request->nodes ? params_without(set, PLACEMENT_PARAMS) : set;
}

static struct target_limits limits_of(const struct plan_request *request, const char *target)
{
    for (size_t i = 0; i < request->limit_count; i++)
        if (request->limits[i].target == target)
            return request->limits[i];
    return (struct target_limits){.quota = -1};
}

static double capacity_of(const struct storage *storage, int64_t quota, int64_t reserved_memory)
{
    double capacity = quota < 0 ? storage->free_bytes : (double)quota;
    if (storage->in_memory && !isnan(storage->memory_bytes))
        capacity = fmin(capacity, fmax(storage->memory_bytes - (double)reserved_memory, 0));
    return capacity;
}

static struct forecast forecast_on_target(const struct plan *plan, const struct result_list *cases,
                                          struct demand demand)
{
    const struct plan_request *request = plan->request;
    struct storage storage = storage_of(plan->results->manifest, cases);
    struct target_limits limits = limits_of(request, target_of(cases->items[0]));
    bool stores = !is_source_read(cases->items[0]);
    demand.capacity_bytes =
        stores ? capacity_of(&storage, limits.quota, request->reserved_memory) : NAN;
    demand.capacity_given = limits.quota >= 0;
    demand.ceiling = limits.ceiling;
    demand.link = request->link;
    demand.suspects = plan->suspects;
    demand.basis = &plan->basis;
    demand.chosen = plan->tunables_shown;
    struct forecast forecast = forecast_best_tunables(cases, &storage, &demand);
    if (stores && storage.in_memory && !request->reserved_memory)
        forecast.caveats[CAVEAT_MEMORY] = "";
    return forecast;
}

static bool is_better_drain(const struct forecast *a, const struct forecast *b)
{
    if (!forecast_is_usable(a))
        return false;
    return !b->nearest || a->fit > b->fit || (a->fit == b->fit && a->time.time_s < b->time.time_s);
}

/* Those of the run that ran, and agree with `example` in `set`. */
static struct result_list cases_like(const struct results *run, const struct result *example,
                                     struct param_set set)
{
    struct result_list alike = {0};
    for (size_t i = 0; i < run->count; i++)
        if (!status_is_skip(run->items[i].status) && cases_agree(&run->items[i], example, set))
            result_list_add(&alike, &run->items[i]);
    return alike;
}

/* The copies that the run made from the row's target. Without any, or if one failed, the time of
 * writing the stored bytes to a shared target stands in. */
static struct forecast forecast_drain(const struct plan *plan, const struct forecast *write)
{
    struct result copy = {
        .values = {
            [PARAM_KERNEL] = intern("copy"), [PARAM_FROM_TARGET] = target_of(write->nearest)}};
    struct result_list cases =
        cases_like(plan->results, &copy, PARAM_SET(PARAM_KERNEL, PARAM_FROM_TARGET));
    bool measured = cases.count;
    for (size_t i = 0; i < cases.count; i++)
        measured &= !result_has_failed(cases.items[i]);
    /* No guess stands in for a copy that gave wrong data. */
    measured |= count_status(&cases, STATUS_CORRUPT) > 0;
    if (!measured) {
        result_list_free(&cases);
        cases = cases_like(plan->results, write->nearest,
                           params_without(row_params(plan->request), PARAM_SET(PARAM_TARGET)));
    }
    struct demand demand = {.bytes = (double)plan->request->bytes / write->ratio,
                            .already_stored = true,
                            .ranks = write->ranks,
                            .nodes = write->nodes,
                            .copies = plan->request->copies};
    struct groups targets = group_by(&cases, PARAM_SET(PARAM_TARGET));
    struct forecast best = {0};
    for (size_t i = 0; i < targets.count; i++) {
        struct forecast drain = forecast_on_target(plan, &targets.items[i], demand);
        bool leaves =
            measured ? target_of(drain.nearest) != target_of(write->nearest) : !drain.node_local;
        if (leaves && is_better_drain(&drain, &best))
            best = drain;
    }
    groups_free(&targets);
    result_list_free(&cases);
    return best;
}

bool is_staged(const struct plan_row *row)
{
    return row->drain.nearest && row->drain.fit != FIT_NO;
}

/* Outputs that are copied away are kept there, so a node holds only the one being copied. */
static void add_drain(const struct plan *plan, const struct result_list *cases,
                      struct demand demand, struct plan_row *row)
{
    struct plan_row staged = {0};
    demand.copies = demand.copies > 0;
    staged.forecast = forecast_on_target(plan, cases, demand);
    staged.drain = forecast_drain(plan, &staged.forecast);
    if (is_staged(&staged))
        *row = staged;
    else
        row->drain = forecast_drain(plan, &row->forecast);
    if (!row->drain.nearest)
        row->forecast.caveats[CAVEAT_NO_DRAIN] = "";
    else if (is_write(row->drain.nearest))
        row->forecast.caveats[CAVEAT_DRAIN_GUESSED] = target_of(row->forecast.nearest);
}

/* A row of one measured placement learns its limits from the others. */
static void add_limits(const struct plan *plan, struct demand demand, struct forecast *forecast)
{
    struct param_set same = params_without(params_without(all_params(), PLACEMENT_PARAMS),
                                           PARAM_SET(PARAM_SHAPE, PARAM_SCALE));
    struct result_list placements = cases_like(plan->results, forecast->nearest, same);
    demand.ranks = forecast->ranks;
    demand.nodes = forecast->nodes;
    if (placements.count)
        forecast->limits = forecast_on_target(plan, &placements, demand).limits;
    result_list_free(&placements);
}

static void add_row(struct plan *plan, const struct result_list *cases)
{
    const struct plan_request *request = plan->request;
    struct demand demand = {.bytes = (double)request->bytes,
                            .ranks = request->ranks,
                            .nodes = request->nodes,
                            .copies = request->copies};
    struct plan_row *row = APPEND(plan->rows, plan->count);
    row->forecast = forecast_on_target(plan, cases, demand);
    if (isnan(row->forecast.time.time_s))
        return;
    if (row->forecast.node_local && is_write(cases->items[0]))
        add_drain(plan, cases, demand, row);
    if (!request->ranks && !request->nodes)
        add_limits(plan, demand, &row->forecast);
}

static void sort_out(const struct result_list *cases, struct result_list *ran,
                     struct result_list *skipped)
{
    struct groups targets = group_by(cases, PARAM_SET(PARAM_TARGET));
    for (size_t i = 0; i < targets.count; i++) {
        const struct result_list *target = &targets.items[i];
        size_t skips = 0;
        for (size_t j = 0; j < target->count; j++)
            skips += status_is_skip(target->items[j]->status);
        if (skips == target->count && is_plannable(target->items[0]))
            result_list_add(skipped, target->items[0]);
    }
    groups_free(&targets);
    for (size_t i = 0; i < cases->count; i++)
        if (is_plannable(cases->items[i]) && !status_is_skip(cases->items[i]->status))
            result_list_add(ran, cases->items[i]);
}

static void flag_buffered(struct plan *plan)
{
    struct param_set others = params_without(row_params(plan->request), PARAM_SET(PARAM_DIRECT));
    for (size_t at = 0; at < plan->count; at++) {
        struct plan_row *row = &plan->rows[at];
        struct forecast *own = &row->forecast;
        for (size_t i = 0; own->beyond_memory && !is_direct(own->nearest) && i < plan->count; i++) {
            const struct forecast *twin = &plan->rows[i].forecast;
            if (is_direct(twin->nearest) && forecast_is_usable(twin) &&
                cases_agree(own->nearest, twin->nearest, others))
                own->caveats[CAVEAT_BUFFERED] = "";
        }
    }
}

/* Those that vary, but for what merely comes with each workload file, such as its type. */
static struct param_set chosen_params(const struct result_list *cases)
{
    struct groups files = group_by(cases, PARAM_SET(PARAM_WORKLOAD));
    struct param_set chosen = {0};
    chosen.has[PARAM_WORKLOAD] = files.count > 1;
    for (size_t i = 0; i < files.count; i++)
        chosen = params_with(chosen, varying_params(&files.items[i]));
    groups_free(&files);
    return chosen;
}

int plan_make(const struct results *results, const struct result_list *cases,
              const struct plan_request *request, struct plan *plan, struct problem *problem)
{
    struct result_list ran = {0};
    *plan =
        (struct plan){.results = results, .request = request, .suspects = find_suspects(results)};
    plan->basis = safety_basis_of(results);
    sort_out(cases, &ran, &plan->skipped);
    struct param_set varying = chosen_params(&ran);
    plan->workload_shown = params_without(params_common(varying, row_params(request)),
                                          PARAM_SET(PARAM_TARGET, PARAM_RANKS, PARAM_NODES));
    plan->tunables_shown = params_common(varying, tunable_params());
    struct groups rows = group_by(&ran, row_params(request));
    for (size_t i = 0; i < rows.count; i++)
        add_row(plan, &rows.items[i]);
    groups_free(&rows);
    result_list_free(&ran);
    flag_buffered(plan);
    plan_advise(plan);
    for (size_t i = 0; i < plan->count; i++)
        if (!isnan(plan->rows[i].forecast.time.time_s))
            return 0;
    return FAIL(problem, "nothing to plan from: no write, read or replay of %s has the status ok",
                results->folder);
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->advice_count; i++)
        free(plan->advice[i].rivals);
    free(plan->rows);
    free(plan->advice);
    free(plan->suspects.items);
    safety_basis_free(&plan->basis);
    result_list_free(&plan->skipped);
    *plan = (struct plan){0};
}

int64_t largest_planned_size(const struct result_list *cases)
{
    int64_t written = 0, read = 0;
    for (size_t i = 0; i < cases->count; i++) {
        const struct result *result = cases->items[i];
        int64_t *largest = is_write(result) ? &written : &read;
        if (is_plannable(result) && result->status == STATUS_OK && result->bytes > *largest)
            *largest = result->bytes;
    }
    return written ? written : read;
}

/* What shows best how fast a target is: plain data that reached it, from the most ranks, at the
 * largest size. Of those, the fastest. */
static bool tells_more(const struct result *a, const struct result *b)
{
    const double leads[] = {
        !case_caveat(a, CAVEAT_CACHE, NULL) - !case_caveat(b, CAVEAT_CACHE, NULL),
        is_filtered(b) - is_filtered(a),
        strtod(a->values[PARAM_RANKS], NULL) - strtod(b->values[PARAM_RANKS], NULL),
        (double)(a->bytes - b->bytes),
    };
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i] != 0)
            return leads[i] > 0;
    return a->time.typical_s < b->time.typical_s;
}

static const struct result *most_telling(const struct result_list *cases, bool writes)
{
    const struct result *best = NULL;
    for (size_t i = 0; i < cases->count; i++) {
        const struct result *result = cases->items[i];
        if (result->status == STATUS_OK && result->bytes && is_write(result) == writes &&
            (!best || tells_more(result, best)))
            best = result;
    }
    return best;
}

size_t target_summaries(const struct results *results, const struct result_list *cases,
                        struct target_summary **summaries)
{
    struct result_list ran = {0}, skipped = {0};
    sort_out(cases, &ran, &skipped);
    struct groups targets = group_by(&ran, PARAM_SET(PARAM_TARGET));
    size_t count = 0;
    *summaries = NULL;
    for (size_t i = 0; i < targets.count; i++) {
        const struct result_list *own = &targets.items[i];
        if (is_source_read(own->items[0]))
            continue;
        struct storage storage = storage_of(results->manifest, own);
        const struct result *write = most_telling(own, true);
        const struct result *read = most_telling(own, false);
        *APPEND(*summaries, count) = (struct target_summary){
            .name = target_of(own->items[0]),
            .fs_type = storage.type,
            .capacity_bytes = capacity_of(&storage, -1, 0),
            .limited_by = storage.limited_by,
            .node_local = storage.node_local,
            .in_memory = storage.in_memory,
            .write = write,
            .read = read,
            .cached = (write && case_caveat(write, CAVEAT_CACHE, NULL)) ||
                      (read && case_caveat(read, CAVEAT_CACHE, NULL)),
        };
    }
    groups_free(&targets);
    result_list_free(&ran);
    result_list_free(&skipped);
    return count;
}
