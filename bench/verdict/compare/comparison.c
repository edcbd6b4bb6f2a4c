#include "bench/verdict/compare/comparison.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_VALUES_LISTED = 6 };

struct axes request_axes(const struct compare_request *request)
{
    return (struct axes){{{request->axis, request->key}}, request->axis != NO_AXIS};
}

bool input_has_changed(const struct finding *finding)
{
    bool has_input = false;
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (finding->baseline->values[id] != finding->other->values[id])
            return false;
        has_input |= names_input_file(finding->other->values, id);
    }
    return has_input && finding->baseline->id != finding->other->id;
}

static struct estimate cost_of(const struct result *result, const struct result *partner)
{
    bool by_bandwidth = result->bytes && partner->bytes;
    return estimate_scaled(&result->time, by_bandwidth ? 1 / (double)result->bytes : 1);
}

static enum gate apply_gate(const struct finding *finding, double limit)
{
    const struct contrast *contrast = &finding->contrast;
    double slowest_allowed = 1 / (1 + limit);
    if (status_is_skip(finding->other->status))
        return GATE_NEW_SKIP;
    if (result_has_failed(finding->other) &&
        (!result_has_failed(finding->baseline) ||
         (finding->baseline->status == STATUS_OK && finding->other->status != STATUS_OK)))
        return GATE_NEW_FAILURE;
    if (contrast->verdict == VERDICT_FAILED)
        return GATE_NONE;
    if (contrast->high < 1 && contrast->speedup < slowest_allowed)
        return GATE_REGRESSION;
    return contrast->low >= slowest_allowed ? GATE_PASS : GATE_CANNOT_TELL;
}

static void judge(const struct comparison *comparison, int family, struct finding *finding)
{
    const struct compare_request *request = &comparison->request;
    struct estimate baseline = cost_of(finding->baseline, finding->other);
    struct estimate other = cost_of(finding->other, finding->baseline);
    if (finding->baseline->status != STATUS_OK || finding->other->status != STATUS_OK)
        other = estimate_time(NULL, 0);
    struct allowance allowance = {finding->baseline_picks, finding->other_picks, family, 0};
    if (comparison->old_folder)
        allowance.drift = request->drift < 0 ? likely_drift(&baseline, &other) : request->drift;
    struct contrast strict = contrast_estimates(&baseline, &other, &allowance);
    allowance.family = request->limit > 0 ? family : 1;
    finding->contrast = contrast_estimates(&baseline, &other, &allowance);
    finding->stands_alone = strict.verdict == finding->contrast.verdict;
    if (finding->contrast.verdict == VERDICT_UNCLEAR)
        finding->rounds_needed = rounds_to_settle(&baseline, &other, &allowance);
    if (request->limit > 0)
        finding->gate = apply_gate(finding, request->limit);
    if (finding->gate == GATE_CANNOT_TELL) {
        struct finding later = *finding;
        baseline.rounds = other.rounds = MOST_ROUNDS_ADVISED;
        later.contrast = contrast_estimates(&baseline, &other, &allowance);
        finding->rounds_would_tell =
            isnan(finding->contrast.low) ||
            (apply_gate(&later, request->limit) != GATE_CANNOT_TELL &&
             (finding->rounds_needed || finding->contrast.verdict != VERDICT_UNCLEAR));
    }
}

static void add_finding(struct comparison *comparison, const struct pair *pair)
{
    struct finding *finding = APPEND(comparison->findings, comparison->count);
    finding->baseline = pair->baseline.result;
    finding->other = pair->other.result;
    finding->baseline_picks = pair->baseline.picks;
    finding->other_picks = pair->other.picks;
    for (int id = 0; id < PARAM_COUNT; id++) {
        bool own = *finding->other->values[id] || id == comparison->request.axis ||
                   (comparison->request.best && params[id].flags & PARAM_TUNABLE);
        finding->values[id] = (own ? finding->other : finding->baseline)->values[id];
    }
}

static bool other_keys_vary(const struct comparison *comparison)
{
    struct case_axis axis = request_axes(&comparison->request).items[0];
    const char *first = NULL;
    for (size_t i = 0; i < comparison->count; i++) {
        const char *rest = value_apart_from(axis, comparison->findings[i].values[axis.param]);
        if (first && rest != first)
            return true;
        first = rest;
    }
    return false;
}

static struct param_set distinguishing(const struct comparison *comparison)
{
    struct param_set set = {0};
    for (size_t i = 0; i < comparison->count; i++)
        for (int id = 0; id < PARAM_COUNT; id++)
            if (comparison->findings[i].values[id] != comparison->findings[0].values[id])
                set.has[id] = true;
    struct result_list sides = {0};
    for (size_t i = 0; i < comparison->count; i++) {
        result_list_add(&sides, comparison->findings[i].baseline);
        result_list_add(&sides, comparison->findings[i].other);
    }
    set = params_common(set, varying_params(&sides));
    result_list_free(&sides);
    if (comparison->request.axis != NO_AXIS && !comparison->old_folder)
        set.has[comparison->request.axis] = other_keys_vary(comparison);
    return comparison->request.best ? params_common(set, work_params()) : set;
}

static bool is_skipped(const struct pair *pair)
{
    return status_is_skip(pair->baseline.result->status) ||
           status_is_skip(pair->other.result->status);
}

static void take_pairs(const struct pairs *pairs, struct comparison *comparison)
{
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = &pairs->items[i];
        bool other_skipped = status_is_skip(pair->other.result->status);
        /* As after a lost mount or component. */
        bool lost = other_skipped && pair->baseline.result->status == STATUS_OK;
        bool gated = comparison->old_folder && comparison->request.limit > 0 &&
                     (lost || result_has_failed(pair->other.result));
        if (is_skipped(pair) && !gated)
            result_list_add(&comparison->skipped,
                            (other_skipped ? pair->other : pair->baseline).result);
        else
            add_finding(comparison, pair);
    }
    for (size_t i = 0; i < comparison->count; i++)
        judge(comparison, (int)comparison->count, &comparison->findings[i]);
    comparison->shown = distinguishing(comparison);
}

/* Under --best, the slower tunables have no partner by design. */
static void find_unpaired(const struct result_list *cases, const struct pairs *pairs,
                          bool baselines, bool others, struct comparison *comparison)
{
    struct map paired = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        if (baselines)
            map_add(&paired, pairs->items[i].baseline.result->id, i);
        if (others)
            map_add(&paired, pairs->items[i].other.result->id, i);
    }
    for (size_t i = 0, index; !comparison->request.best && i < cases->count; i++)
        if (!status_is_skip(cases->items[i]->status) &&
            !map_find(&paired, cases->items[i]->id, &index))
            result_list_add(&comparison->unpaired, cases->items[i]);
    map_free(&paired);
}

const char *describe_axes(const struct result_list *cases, struct param_set axes)
{
    struct text text = {0};
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (!axes.has[id])
            continue;
        struct strings values = {0};
        result_list_values(cases, (struct case_axis){id, NULL}, &values);
        text_separate(&text, ", ");
        text_printf(&text, "%s (", params[id].name);
        for (size_t i = 0; i < values.count && i < MOST_VALUES_LISTED; i++)
            text_printf(&text, "%s%s", i ? ", " : "", values.items[i]);
        text_add(&text, values.count > MOST_VALUES_LISTED ? ", ...)" : ")");
        strings_free(&values);
    }
    return text.length ? intern_text(&text) : "none";
}

static int explain_skips(const struct comparison *comparison, struct problem *problem)
{
    return FAIL(problem, "nothing to compare: a side of every pair was skipped (%s)",
                comparison->skipped.items[0]->reason);
}

static int explain_no_pairs(const struct result_list *cases, const struct compare_request *request,
                            struct problem *problem)
{
    struct case_axis axis = request_axes(request).items[0];
    struct param_set varying = varying_params(cases);
    const char *name = axis_name(axis), *axes = describe_axes(cases, varying);
    struct strings values = {0};
    result_list_values(cases, axis, &values);
    bool varies = varying.has[axis.param] && values.count > 1;
    strings_free(&values);
    if (!varies)
        return FAIL(problem, "nothing to compare: %s does not vary. Axes that do: %s", name, axes);
    return FAIL(problem,
                "nothing to compare: no two cases differ in %s alone%s%s.%s Axes that vary: %s",
                name, request->baseline ? " with one at " : "",
                request->baseline ? shown_value(request->baseline) : "",
                request->best ? "" : " --best lets the tunables differ too.", axes);
}

static bool any_ran(const struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (!is_skipped(&pairs->items[i]))
            return true;
    return false;
}

/* Unless asked for, a value whose cases were all skipped, or lack partners (posix has no io), makes
 * no baseline. */
static void pair_along_axis(const struct result_list *cases, const struct compare_request *request,
                            struct pairs *pairs)
{
    struct pairing_rule rule = {.axes = request_axes(request), .best = request->best};
    struct groups groups = group_by_axes(cases, &rule.axes);
    for (size_t base = 0; base < groups.count && !any_ran(pairs); base++) {
        const char *value = axis_value(rule.axes.items[0], groups.items[base].items[0]->values);
        if (request->baseline ? !equal(value, request->baseline)
                              : !*value && !empty_is_a_value(request->axis) && request->best)
            continue;
        struct pairs found = {0};
        for (size_t i = 0; i < groups.count; i++)
            if (i != base)
                pair_cases(&groups.items[base], &groups.items[i], &rule, &found);
        if (found.count) {
            pairs_free(pairs);
            *pairs = found;
        }
    }
    groups_free(&groups);
}

int compare_within(const struct result_list *cases, const struct compare_request *request,
                   struct comparison *comparison, struct problem *problem)
{
    struct pairs pairs = {0};
    comparison->request = *request;
    pair_along_axis(cases, request, &pairs);
    take_pairs(&pairs, comparison);
    find_unpaired(cases, &pairs, true, true, comparison);
    pairs_free(&pairs);
    if (comparison->count)
        return 0;
    return comparison->skipped.count ? explain_skips(comparison, problem)
                                     : explain_no_pairs(cases, request, problem);
}

static int explain_nothing_shared(const struct result_list *old_cases,
                                  const struct result_list *new_cases, struct problem *problem)
{
    struct param_set differing = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        if (describe_axes(old_cases, PARAM_SET(id)) != describe_axes(new_cases, PARAM_SET(id)))
            differing.has[id] = true;
    return FAIL(problem,
                "nothing to compare: the runs have no case in common. --by AXIS lets one parameter "
                "differ, and --best the tunables. The old run has %s; the new one has %s",
                describe_axes(old_cases, differing), describe_axes(new_cases, differing));
}

int compare_between(const struct result_list *old_cases, const struct result_list *new_cases,
                    const struct compare_request *request, struct comparison *comparison,
                    struct problem *problem)
{
    struct pairing_rule rule = {request_axes(request), request->best, request->axis == NO_AXIS,
                                request->other_mpi};
    struct pairs pairs = {0};
    comparison->request = *request;
    pair_cases(old_cases, new_cases, &rule, &pairs);
    take_pairs(&pairs, comparison);
    find_unpaired(old_cases, &pairs, true, false, comparison);
    size_t old_count = comparison->unpaired.count;
    find_unpaired(new_cases, &pairs, false, true, comparison);
    for (size_t i = 0; i < comparison->unpaired.count; i++) {
        const struct result *result = comparison->unpaired.items[i];
        if (i < old_count ? has_lost_lustre(result, new_cases) : result_has_failed(result))
            result_list_add(i < old_count ? &comparison->lost : &comparison->failing, result);
    }
    pairs_free(&pairs);
    if (comparison->count)
        return 0;
    return comparison->skipped.count ? explain_skips(comparison, problem)
                                     : explain_nothing_shared(old_cases, new_cases, problem);
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->findings);
    result_list_free(&comparison->skipped);
    result_list_free(&comparison->unpaired);
    result_list_free(&comparison->lost);
    result_list_free(&comparison->failing);
    *comparison = (struct comparison){0};
}

const char *side_name(const struct comparison *comparison, const struct finding *finding,
                      bool baseline)
{
    struct case_axis axis = request_axes(&comparison->request).items[0];
    if (axis.param == NO_AXIS)
        return baseline ? comparison->old_folder : comparison->new_folder;
    return axis_shown(axis, (baseline ? finding->baseline : finding->other)->values);
}
