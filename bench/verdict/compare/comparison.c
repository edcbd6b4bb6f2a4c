#include "bench/verdict/compare/comparison.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/table/table.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

bool input_has_changed(const struct pair *pair)
{
    const struct result *a = pair->sides[BASELINE], *b = pair->sides[OTHER];
    bool has_input = false;
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (a->values[id] != b->values[id])
            return false;
        has_input |= names_input_file(b->values, id);
    }
    return has_input && a->id != b->id;
}

const char *winning_tunables(const struct question *question, const struct result *side)
{
    struct param_set set = params_common(changed_params(side->values), tunable_params());
    if (!question->axes.items[0].key)
        set = params_without(set, axes_params(&question->axes));
    const char *text = describe_values(side->values, set);
    return !question->best ? "" : *text ? text : "defaults";
}

static enum gate apply_gate(const struct pair *pair, const struct contrast *contrast, double limit)
{
    enum gate gate = gate_of_status(pair->sides[BASELINE], pair->sides[OTHER]);
    if (gate || contrast->verdict == VERDICT_FAILED)
        return gate;
    if (contrast->high < 1 && contrast->speedup < 1 / (1 + limit))
        return GATE_REGRESSION;
    return contrast->low >= 1 / (1 + limit) ? GATE_PASS : GATE_CANNOT_TELL;
}

static void judge(const struct comparison *comparison, struct finding *finding)
{
    const struct pair *pair = &finding->pair;
    const struct result *a = pair->sides[BASELINE], *b = pair->sides[OTHER];
    bool by_bandwidth = a->bytes && b->bytes, gated = comparison->limit > 0;
    struct estimate baseline = estimate_scaled(&a->time, by_bandwidth ? 1 / (double)a->bytes : 1);
    struct estimate other = pair_worked(pair)
                                ? estimate_scaled(&b->time, by_bandwidth ? 1 / (double)b->bytes : 1)
                                : estimate_time(NULL, 0);
    struct allowance allowance = {pair->picks[BASELINE], pair->picks[OTHER],
                                  gated ? (int)comparison->count : 1,
                                  pair_drift(pair, &comparison->question)};
    finding->contrast = contrast_estimates(&baseline, &other, &allowance);
    if (finding->contrast.verdict == VERDICT_UNCLEAR)
        finding->rounds_needed = rounds_to_settle(&baseline, &other, &allowance);
    finding->gate = gated ? apply_gate(pair, &finding->contrast, comparison->limit) : GATE_NONE;
    if (finding->gate == GATE_CANNOT_TELL) {
        baseline.rounds = other.rounds = MOST_ROUNDS_ADVISED;
        struct contrast later = contrast_estimates(&baseline, &other, &allowance);
        finding->rounds_would_tell =
            isnan(finding->contrast.low) ||
            (apply_gate(pair, &later, comparison->limit) != GATE_CANNOT_TELL &&
             (finding->rounds_needed || finding->contrast.verdict != VERDICT_UNCLEAR));
    }
}

static struct param_set distinguishing(const struct comparison *comparison)
{
    const struct question *question = &comparison->question;
    const struct finding *first = comparison->findings;
    struct case_axis axis = question->axes.items[0];
    struct param_set set = {0};
    struct result_list sides = {0};
    for (size_t i = 0; i < comparison->count; i++) {
        const struct finding *each = &first[i];
        for (int id = 0; id < PARAM_COUNT; id++)
            set.has[id] |= question->between_runs || id != axis.param
                               ? each->values[id] != first->values[id]
                               : value_apart_from(axis, each->values[id]) !=
                                     value_apart_from(axis, first->values[id]);
        result_list_add(&sides, each->pair.sides[BASELINE]);
        result_list_add(&sides, each->pair.sides[OTHER]);
    }
    set = params_common(set, varying_params(&sides));
    result_list_free(&sides);
    return question->best ? params_common(set, work_params()) : set;
}

static const struct result *skipped_side(const struct pair *pair)
{
    for (int side = OTHER; side >= 0; side--)
        if (status_is_skip(pair->sides[side]->status))
            return pair->sides[side];
    return NULL;
}

/* Fails if a side of every pair was skipped. */
static int take_pairs(struct comparison *comparison, struct problem *problem)
{
    const struct question *question = &comparison->question;
    struct param_set own = params_with(axes_params(&question->axes),
                                       question->best ? tunable_params() : (struct param_set){0});
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const struct pair *pair = &comparison->pairs.items[i];
        /* As after a lost mount or component. */
        bool trips = question->between_runs && comparison->limit > 0 &&
                     gate_of_status(pair->sides[BASELINE], pair->sides[OTHER]);
        if (skipped_side(pair) && !trips) {
            result_list_add(&comparison->skipped, skipped_side(pair));
            continue;
        }
        struct finding *finding = APPEND(comparison->findings, comparison->count);
        finding->pair = *pair;
        for (int id = 0; id < PARAM_COUNT; id++)
            finding->values[id] =
                own.has[id] ? pair->sides[OTHER]->values[id] : pair_value(pair, id);
    }
    for (size_t i = 0; i < comparison->count; i++)
        judge(comparison, &comparison->findings[i]);
    comparison->shown = distinguishing(comparison);
    return comparison->count
               ? 0
               : FAIL(problem, "nothing to compare: a side of every pair was skipped (%s)",
                      comparison->skipped.items[0]->reason);
}

/* Under --best, the slower tunables have no partner by design. */
static void find_unpaired(const struct result_list *cases, enum side first, enum side last,
                          struct comparison *comparison)
{
    struct map paired = {0};
    for (size_t i = 0; i < comparison->pairs.count; i++)
        for (enum side side = first; side <= last; side++)
            map_add(&paired, comparison->pairs.items[i].sides[side]->id, i);
    for (size_t i = 0, index; !comparison->question.best && i < cases->count; i++)
        if (!status_is_skip(cases->items[i]->status) &&
            !map_find(&paired, cases->items[i]->id, &index))
            result_list_add(&comparison->unpaired, cases->items[i]);
    map_free(&paired);
}

/* --best advises the tunables that it names. So it tells of a faster case that it passed over, and
 * of how safe those are that it took. */
static void vouch_for_best(const struct result_list *cases, struct comparison *comparison)
{
    struct question *question = &comparison->question;
    struct groups scenarios =
        group_by(cases, params_with(work_params(), axes_params(&question->axes)));
    for (size_t at = 0; at < scenarios.count; at++) {
        const struct result_list *each = &scenarios.items[at];
        const struct result *fastest[2] = {0}; /* of those that may be advised, and of the others */
        for (size_t i = 0; i < each->count; i++) {
            const struct result *result = each->items[i];
            const struct result **best = &fastest[*refusal_of(question->refusals, result) != NULL];
            if (result->status == STATUS_OK && (!*best || result_is_faster(result, *best)))
                *best = result;
        }
        if (fastest[1] && (!fastest[0] || result_is_faster(fastest[1], fastest[0])))
            verdict_note(
                &comparison->verdict,
                (struct caveat){.id = CAVEAT_UNSAFE,
                                .subject = intern_format("The faster %s",
                                                         winning_tunables(question, fastest[1])),
                                .detail = *refusal_of(question->refusals, fastest[1])});
        if (!fastest[0] || comparison->safety.clearance == CLEARANCE_UNCHECKED)
            continue;
        struct proposal proposal = proposal_of(fastest[0]->values, NULL);
        struct safety safety = safety_judge(&question->refusals->basis, &proposal);
        comparison->safety = safety.sentence ? safety : comparison->safety;
    }
    groups_free(&scenarios);
}

/* Unless asked for, a value whose cases were all skipped, or lack partners (posix has no io), makes
 * no baseline. */
static void pair_along_axis(const struct result_list *cases, const struct question *question,
                            struct pairs *pairs)
{
    struct case_axis axis = question->axes.items[0];
    struct groups groups = group_by_axes(cases, &question->axes);
    bool any_ran = false;
    for (size_t base = 0; base < groups.count && !any_ran; base++) {
        const char *value = axis_value(axis, groups.items[base].items[0]->values);
        if (question->baseline[0] ? !equal(value, question->baseline[0])
                                  : !*value && !empty_is_a_value(axis.param) && question->best)
            continue;
        struct pairs found = {0};
        for (size_t i = 0; i < groups.count; i++)
            if (i != base)
                pair_cases(&groups.items[base], &groups.items[i], question, &found);
        for (size_t i = 0; i < found.count; i++)
            any_ran |= !skipped_side(&found.items[i]);
        if (found.count) {
            free(pairs->items);
            *pairs = found;
        }
    }
    groups_free(&groups);
}

int compare_within(const struct results *run, const struct result_list *cases,
                   struct comparison *comparison, struct problem *problem)
{
    struct question *question = &comparison->question;
    struct problem unranked = {0};
    if (!comparison->ranking) {
        choose_one(run, cases, question, &comparison->choices, &unranked);
        comparison->ranking = comparison->choices.rankings;
    }
    question->refusals = comparison->ranking->question.refusals;
    pair_along_axis(cases, question, &comparison->pairs);
    if (!comparison->pairs.count)
        return explain_no_pairs(cases, question, problem);
    if (take_pairs(comparison, problem))
        return -1;
    if (unranked.status)
        return FAIL(problem, "%s", unranked.text);
    find_unpaired(cases, BASELINE, OTHER, comparison);
    comparison->safety = comparison->choices.recommendation.safety;
    comparison->verdict = comparison->ranking->verdict;
    if (question->best)
        vouch_for_best(cases, comparison);
    return 0;
}

static struct verdict judge_runs(const struct comparison *comparison)
{
    static const enum decision decisions[VERDICT_COUNT] = {[VERDICT_FASTER] = DECISION_FASTER,
                                                           [VERDICT_SLOWER] = DECISION_SLOWER,
                                                           [VERDICT_SAME] = DECISION_SAME,
                                                           [VERDICT_UNCLEAR] = DECISION_CANNOT_TELL,
                                                           [VERDICT_FAILED] = DECISION_CANNOT_TELL};
    struct matchup matchup = match_up(&comparison->pairs, &comparison->question,
                                      intern("the old run"), intern("the new run"), 1);
    struct verdict verdict = matchup.draft;
    verdict.decision = decisions[verdict.contrast.verdict];
    size_t changed = 0;
    for (size_t i = 0; i < comparison->pairs.count; i++)
        changed += input_has_changed(&comparison->pairs.items[i]);
    if (changed)
        verdict_add(&verdict, CAVEAT_OTHER_INPUT, NULL,
                    intern_format("%zu pair%s", changed, plural(changed)));
    return verdict;
}

static int explain_nothing_shared(const struct result_list *old, const struct result_list *new,
                                  struct problem *problem)
{
    struct param_set differing = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        differing.has[id] = describe_axes(old, PARAM_SET(id)) != describe_axes(new, PARAM_SET(id));
    return FAIL(problem,
                "nothing to compare: the runs have no case in common. --by AXIS lets one parameter "
                "differ, and --best the tunables. The old run has %s; the new one has %s",
                describe_axes(old, differing), describe_axes(new, differing));
}

static const struct mpi_flavour *flavour_of(const struct results *run)
{
    const char *version = node_text(node_find(run->manifest, "versions"), "mpi");
    return mpi_flavour_of(version ? version : "");
}

int compare_between(const struct results *all_runs, const struct result_list *lists, size_t old,
                    size_t new, struct comparison *comparison, struct problem *problem)
{
    const struct results *runs[SIDES] = {&all_runs[old], &all_runs[new]};
    const struct result_list *cases[SIDES] = {&lists[old], &lists[new]};
    struct question *question = &comparison->question;
    struct refusals refusals = refusals_of(runs[OTHER]);
    question->between_runs = true;
    question->other_mpi = flavour_of(runs[BASELINE]) != flavour_of(runs[OTHER]);
    question->refusals = &refusals;
    pair_cases(cases[BASELINE], cases[OTHER], question, &comparison->pairs);
    comparison->verdict = judge_runs(comparison);
    if (question->best)
        vouch_for_best(cases[OTHER], comparison);
    question->refusals = NULL;
    refusals_free(&refusals);
    for (int side = 0; side < SIDES; side++) {
        size_t first = comparison->unpaired.count;
        comparison->folders[side] = runs[side]->folder;
        find_unpaired(cases[side], side, side, comparison);
        for (size_t i = first; i < comparison->unpaired.count; i++) {
            const struct result *result = comparison->unpaired.items[i];
            if (side == BASELINE && has_lost_lustre(result, cases[OTHER]))
                checks_add_lost_lustre(&comparison->unpaired_checks, result);
            else if (side == OTHER && result_has_failed(result))
                checks_add(&comparison->unpaired_checks, "slower", result, GATE_NEW_FAILURE,
                           result_outcome(result));
        }
    }
    return comparison->pairs.count ? take_pairs(comparison, problem)
                                   : explain_nothing_shared(cases[BASELINE], cases[OTHER], problem);
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->pairs.items);
    free(comparison->findings);
    result_list_free(&comparison->skipped);
    result_list_free(&comparison->unpaired);
    checks_free(&comparison->unpaired_checks);
    choices_free(&comparison->choices);
}
