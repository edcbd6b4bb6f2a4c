#include "bench/plan/plan.h"

#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <math.h>
#include <stdlib.h>

static const char *const local_types[] = {"tmpfs", "ramfs", "ext",  "xfs",
                                          "btrfs", "zfs",   "f2fs", "overlay"};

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
    for (size_t i = 0; i < COUNT_OF(local_types); i++)
        if (starts_with(type, local_types[i]))
            return true;
    return false;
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
        .node_local = is_node_local(file_system, type),
        .in_memory = equal(type, "tmpfs") || equal(type, "ramfs"),
        .free_bytes = number_in(file_system, "free_bytes"),
        .memory_bytes = NAN,
        .ranks_a_node = number_in(allocation, "max_ranks") / number_in(allocation, "max_nodes"),
    };
    for (size_t i = 0; hosts && i < hosts->count; i++)
        storage.memory_bytes =
            fmin(storage.memory_bytes, number_in(hosts->children[i], "memory_bytes"));
    return storage;
}

/* A read of the user's own file has no target. */
static bool is_plannable(const struct result *result)
{
    const char *kernel = result->values[PARAM_KERNEL];
    return (equal(kernel, "write") || equal(kernel, "read")) && !*result->values[PARAM_SOURCE];
}

/* The parameters in which the cases behind one row agree. */
static struct param_set row_params(const struct plan_request *request)
{
    struct param_set set = params_without(workload_params(), PARAM_SET(PARAM_SHAPE));
    return request->ranks || request->nodes ? params_without(set, PLACEMENT_PARAMS) : set;
}

static double capacity_of(const struct plan_request *request, const char *target,
                          const struct storage *storage)
{
    double capacity = storage->free_bytes;
    for (size_t i = 0; i < request->quota_count; i++)
        if (request->quotas[i].target == target)
            capacity = (double)request->quotas[i].bytes;
    if (storage->in_memory && !isnan(storage->memory_bytes))
        capacity =
            fmin(capacity, fmax(storage->memory_bytes - (double)request->reserved_memory, 0));
    return capacity;
}

static struct forecast forecast_on_target(const struct plan *plan, const struct result_list *cases,
                                          struct demand demand)
{
    struct storage storage = storage_of(plan->results->manifest, cases);
    demand.capacity_bytes =
        capacity_of(plan->request, cases->items[0]->values[PARAM_TARGET], &storage);
    struct forecast forecast = forecast_workload(cases, &storage, &demand);
    forecast.caveats[CAVEAT_MEMORY] = storage.in_memory && !plan->request->reserved_memory;
    return forecast;
}

static bool is_better_drain(const struct forecast *a, const struct forecast *b)
{
    if (a->node_local || isnan(a->time.time_s) || a->caveats[CAVEAT_FAILED])
        return false;
    return !b->source || a->fit > b->fit || (a->fit == b->fit && a->time.time_s < b->time.time_s);
}

/* A drain is taken to be a write of the stored bytes by the same ranks. */
static void add_drain(const struct plan *plan, const struct result_list *same_workload,
                      struct demand demand, struct plan_row *row)
{
    demand.bytes /= row->forecast.ratio;
    demand.already_stored = true;
    demand.ranks = row->forecast.ranks;
    demand.nodes = row->forecast.nodes;
    struct groups targets = group_by(same_workload, PARAM_SET(PARAM_TARGET));
    for (size_t i = 0; i < targets.count; i++) {
        struct forecast drain = forecast_on_target(plan, &targets.items[i], demand);
        if (is_better_drain(&drain, &row->drain))
            row->drain = drain;
    }
    groups_free(&targets);
    row->forecast.caveats[CAVEAT_NO_DRAIN] = !row->drain.source;
}

static bool agree(const struct result *a, const struct result *b, struct param_set set)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (set.has[id] && a->values[id] != b->values[id])
            return false;
    return true;
}

static void add_row(struct plan *plan, const struct result_list *cases)
{
    const struct results *results = plan->results;
    const struct plan_request *request = plan->request;
    struct demand demand = {.bytes = (double)request->bytes,
                            .ranks = request->ranks,
                            .nodes = request->nodes,
                            .copies = request->copies};
    struct plan_row *row = APPEND(plan->rows, plan->count);
    row->forecast = forecast_on_target(plan, cases, demand);
    if (!row->forecast.node_local || isnan(row->forecast.time.time_s) ||
        !equal(cases->items[0]->values[PARAM_KERNEL], "write"))
        return;
    struct param_set workload = params_without(row_params(request), PARAM_SET(PARAM_TARGET));
    struct result_list everywhere = {0};
    for (size_t i = 0; i < results->count; i++)
        if (!status_is_skip(results->items[i].status) &&
            agree(&results->items[i], cases->items[0], workload))
            result_list_add(&everywhere, &results->items[i]);
    add_drain(plan, &everywhere, demand, row);
    result_list_free(&everywhere);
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

int plan_make(const struct results *results, const struct result_list *cases,
              const struct plan_request *request, struct plan *plan, struct problem *problem)
{
    struct result_list ran = {0};
    *plan = (struct plan){.results = results, .request = request};
    sort_out(cases, &ran, &plan->skipped);
    struct param_set varying = varying_params(&ran);
    plan->workload_shown = params_without(params_common(varying, row_params(request)),
                                          PARAM_SET(PARAM_TARGET, PARAM_RANKS, PARAM_NODES));
    plan->tunables_shown = params_common(varying, tunable_params());
    struct groups rows = group_by(&ran, row_params(request));
    for (size_t i = 0; i < rows.count; i++)
        add_row(plan, &rows.items[i]);
    groups_free(&rows);
    result_list_free(&ran);
    for (size_t i = 0; i < plan->count; i++)
        if (!isnan(plan->rows[i].forecast.time.time_s))
            return 0;
    for (size_t i = 0; i < cases->count; i++)
        if (*cases->items[i]->values[PARAM_SOURCE] && cases->items[i]->status == STATUS_OK)
            return FAIL(problem, "nothing to plan from: a read of a source has one size and no "
                                 "target; bench import makes a config with the same data");
    return FAIL(problem, "nothing to plan from: no write or read case of %s has the status ok",
                results->folder);
}

void plan_free(struct plan *plan)
{
    free(plan->rows);
    result_list_free(&plan->skipped);
    *plan = (struct plan){0};
}
