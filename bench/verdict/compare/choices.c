#include "bench/verdict/compare/choices.h"

#include "bench/case/params/mapping.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

static bool applies(const struct result *result, enum param_id id)
{
    return *result->values[id] || empty_is_a_value(id);
}

/* The recommendation. */

static struct recommendation recommend_nothing(const struct result_list *cases)
{
    struct recommendation nothing = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        nothing.values[id] = "";
    result_list_extend(&nothing.cases, cases);
    return nothing;
}

/* The cases with the leader's values, or to which an axis does not apply. None, unless one of them
 * worked with all that apply to the leader. */
static struct result_list cases_of_leader(const struct ranking *ranking,
                                          const struct result_list *cases)
{
    const struct question *question = &ranking->question;
    struct result_list kept = {0};
    bool worked = false;
    for (size_t i = 0; i < cases->count; i++) {
        const struct result *result = cases->items[i];
        bool equals = true, fits = !*refusal_of(question->refusals, result);
        for (size_t j = 0; j < question->axes.count; j++) {
            struct case_axis axis = question->axes.items[j];
            bool same = axis_value(axis, result->values) ==
                        axis_value(axis, standing_values(&ranking->rows[0]));
            equals &= same;
            /* To choose an fcoll is to choose ompio. */
            fits &= same || !applies(result, axis.param == PARAM_FCOLL ? PARAM_IO : axis.param);
        }
        int given = ranking->given_param;
        fits &= given == NO_AXIS || !applies(result, given) ||
                result->values[given] == ranking->given_value;
        worked |= fits && equals && result->status == STATUS_OK;
        if (fits)
            result_list_add(&kept, result);
    }
    if (!worked)
        result_list_free(&kept);
    return kept;
}

/* The value that the working cases share, where it applies and has an effect; else "". */
static const char *common_value(const struct result_list *cases, enum param_id id)
{
    struct param_set axis = PARAM_SET(id);
    const char *common = NULL;
    for (size_t i = 0; i < cases->count; i++) {
        const struct result *result = cases->items[i];
        if (result->status != STATUS_OK || !applies(result, id))
            continue;
        if ((common && common != result->values[id]) ||
            case_caveat(result, CAVEAT_IGNORED, &axis) ||
            case_caveat(result, CAVEAT_COMPONENT, &axis))
            return "";
        common = result->values[id];
    }
    return common ? common : "";
}

/* `so_far` with the ranking's leader. Without cases, if the two never ran together. */
static struct recommendation extend(const struct recommendation *so_far,
                                    const struct ranking *ranking)
{
    const struct axes *axes = &ranking->question.axes;
    struct recommendation next = *so_far;
    next.cases = cases_of_leader(ranking, &so_far->cases);
    next.chosen = params_with(next.chosen, axes_params(axes));
    for (int id = 0; id < PARAM_COUNT; id++)
        next.values[id] = so_far->chosen.has[id] ? so_far->values[id] : "";
    for (size_t i = 0; i < axes->count; i++) {
        struct case_axis axis = axes->items[i];
        next.values[axis.param] = value_with(axis, next.values[axis.param],
                                             axis_value(axis, standing_values(&ranking->rows[0])));
    }
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *common = params[id].flags & PARAM_TUNABLE ? common_value(&next.cases, id) : "";
        next.values[id] = *common ? common : next.values[id];
    }
    int given = ranking->given_param;
    if (given != NO_AXIS && !(params[given].flags & PARAM_LAUNCH) && given != PARAM_HINTS)
        next.condition = ranking->verdict.given;
    struct proposal proposal = proposal_of(next.values, NULL);
    proposal.values[PARAM_TARGET] = common_value(&next.cases, PARAM_TARGET);
    next.safety = safety_judge(&ranking->question.refusals->basis, &proposal);
    return next;
}

/* Takes an advised tunable into the recommendation, or else withholds it. Returns the refusal, if
 * that is why. */
static const char *adopt(struct ranking *ranking, struct recommendation *so_far)
{
    const struct axes *axes = &ranking->question.axes;
    struct verdict *verdict = &ranking->verdict;
    if (verdict->decision != DECISION_USE || ranking->question.best ||
        (axes->count == 1 && !(params[axes->items[0].param].flags & PARAM_TUNABLE)))
        return NULL;
    struct recommendation next = extend(so_far, ranking);
    const char *refusal = next.cases.count ? refusal_clause(&next.safety) : NULL;
    if (refusal)
        verdict_add(verdict, CAVEAT_UNSAFE, verdict->leader, refusal);
    else if (!next.cases.count)
        verdict_add(verdict, CAVEAT_UNTRIED, verdict->leader, NULL);
    result_list_free(verdict->decision == DECISION_USE ? &so_far->cases : &next.cases);
    if (verdict->decision == DECISION_USE)
        *so_far = next;
    return refusal;
}

/* The order of the verdicts. */

/* What the verdicts so far leave to the next. A failure that one of them avoids is not held against
 * the values of later axes too: a crash of ompio is not HDF5's. */
struct docket {
    struct choices *choices;
    const struct result_list *all;
    struct result_list cases;
    const char *chosen[PARAM_COUNT]; /* the values advised so far, or NULL */
    struct param_set answered;
    int goes_with[PARAM_COUNT]; /* the earlier choice that was made along with it, or NO_AXIS */
};

static void excuse_failures(const struct ranking *ranking, struct docket *docket)
{
    struct case_axis axis = ranking->question.axes.items[0];
    for (size_t i = 1; i < ranking->count; i++) {
        const char *avoided = axis_value(axis, standing_values(&ranking->rows[i]));
        if (!fails_more(&ranking->rows[i]))
            continue;
        size_t kept = 0;
        for (size_t j = 0; j < docket->cases.count; j++)
            if (!result_has_failed(docket->cases.items[j]) ||
                axis_value(axis, docket->cases.items[j]->values) != avoided)
                docket->cases.items[kept++] = docket->cases.items[j];
        docket->cases.count = kept;
    }
}

/* Ranks again, among the cases that have this value of another parameter. */
static bool narrow_ranking(struct ranking *ranking, const struct docket *docket, enum param_id id,
                           const char *value)
{
    struct result_list cases = {0};
    for (size_t i = 0; i < docket->cases.count; i++)
        if (docket->cases.items[i]->values[id] == value || !applies(docket->cases.items[i], id))
            result_list_add(&cases, docket->cases.items[i]);
    struct ranking narrow;
    bool ranked = rank_settings(&cases, &ranking->question, &narrow, &(struct problem){0}) == 0;
    narrow.given_param = (int)id;
    narrow.given_value = value;
    narrow.verdict.given = intern_format("%s=%s", params[id].name, shown_value(value));
    if (ranked && ranking->depends_on == (int)id && !docket->answered.has[id])
        verdict_note(&narrow.verdict, *verdict_find(&ranking->verdict, CAVEAT_DEPENDS));
    ranking_free(ranked ? ranking : &narrow);
    if (ranked)
        *ranking = narrow;
    result_list_free(&cases);
    return ranked;
}

/* The later choice's value in the best pair, if the axis's own winner is not in that; or NULL. */
static const char *value_in_better_pair(const struct ranking *ranking, const struct docket *docket,
                                        enum param_id later)
{
    struct question both = ranking->question;
    struct case_axis axis = both.axes.items[0];
    struct ranking pairs;
    const char *value = NULL;
    both.axes.items[both.axes.count++] = (struct case_axis){later, NULL};
    if (rank_settings(&docket->cases, &both, &pairs, &(struct problem){0}) == 0 &&
        pairs.verdict.decision == DECISION_USE) {
        const struct result *best = pairs.rows[0].cases.items[0];
        if (ranking->verdict.decision != DECISION_USE ||
            axis_value(axis, best->values) != axis_value(axis, standing_values(&ranking->rows[0])))
            value = applies(best, later) ? best->values[later] : NULL;
    }
    ranking_free(&pairs);
    return value;
}

/* Two winners may be a poor pair. So where a verdict depends on another choice, it is given for the
 * value that was or will be advised there. */
static void follow_other_choice(struct ranking *ranking, struct docket *docket)
{
    enum param_id own = ranking->question.axes.items[0].param;
    int other = docket->goes_with[own] == NO_AXIS ? ranking->depends_on : docket->goes_with[own];
    if (other == NO_AXIS || axis_kind_of(other) == NO_CHOICE)
        return;
    bool answered = docket->answered.has[other];
    const char *value =
        answered ? docket->chosen[other] : value_in_better_pair(ranking, docket, other);
    if (value && narrow_ranking(ranking, docket, other, value) && !answered)
        docket->goes_with[other] = (int)own;
}

static bool is_one_choice(const struct question *question)
{
    return question->axes.count == 1 && !question->best && question_kinds(question) & ON_CHOICE;
}

/* A leader whose settings are refused as a whole gives way to the next best. */
static int decide(struct docket *docket, const struct question *question, struct ranking *ranking,
                  struct problem *problem)
{
    for (bool again = true; again;) {
        ranking_free(ranking);
        if (rank_settings(is_one_choice(question) ? &docket->cases : docket->all, question, ranking,
                          problem))
            return -1;
        if (is_one_choice(question))
            follow_other_choice(ranking, docket);
        const char *refusal = adopt(ranking, &docket->choices->recommendation);
        again = false;
        for (size_t i = 0; refusal && i < ranking->rows[0].cases.count; i++) {
            const char **known = refusal_of(question->refusals, ranking->rows[0].cases.items[i]);
            again |= !*known;
            *known = *known ? *known : refusal;
        }
    }
    struct case_axis axis = question->axes.items[0];
    if (is_one_choice(question) && ranking->verdict.decision == DECISION_USE) {
        excuse_failures(ranking, docket);
        docket->chosen[axis.param] = axis.key ? NULL : standing_values(ranking->rows)[axis.param];
    }
    return 0;
}

/* The one key in which a mapping varies, or else the whole parameter. */
static struct case_axis narrowest_axis(const struct result_list *cases, enum param_id id)
{
    struct case_axis found = {id, NULL};
    if (!(params[id].flags & PARAM_MAPPING))
        return found;
    struct groups groups = group_by(cases, PARAM_SET(id));
    struct strings entries = {0};
    for (size_t i = 0; i < groups.count && i < 2; i++)
        mapping_entries(groups.items[i].items[0]->values[id], &entries);
    for (size_t i = 0; i < entries.count && !found.key; i++) {
        struct case_axis axis = {
            id, intern_format("%.*s", (int)strcspn(entries.items[i], "="), entries.items[i])};
        const char *rest = value_apart_from(axis, groups.items[0].items[0]->values[id]);
        size_t same = 0;
        while (same < groups.count &&
               value_apart_from(axis, groups.items[same].items[0]->values[id]) == rest)
            same++;
        found = same == groups.count ? axis : found;
    }
    strings_free(&entries);
    groups_free(&groups);
    return found;
}

static void decide_axis(struct docket *docket, enum param_id id)
{
    struct choices *choices = docket->choices;
    struct question question = {.axes = {{narrowest_axis(&docket->cases, id)}, 1},
                                .refusals = choices->refusals};
    struct ranking ranking = {0};
    bool is_choice = axis_kind_of(id) != NO_CHOICE;
    if (decide(docket, &question, &ranking, &(struct problem){0}) == 0 ||
        (is_choice && ranking.count && ranking.skipped.count)) {
        *APPEND(choices->rankings, choices->count) = ranking;
    } else {
        choices->unpaired.has[id] = is_choice && !ranking.skipped.count;
        ranking_free(&ranking);
    }
    docket->answered.has[id] = true;
}

/* Decides the axes that come before `end`, or all if that is NO_AXIS. */
static void decide_axes(struct docket *docket, int end)
{
    /* These name different tasks, so that one is faster than another tells nothing. */
    struct param_set varying =
        params_without(varying_params(&docket->cases), PARAM_SET(PARAM_WORKLOAD, PARAM_PIECE));
    for (enum axis_kind kind = 0; kind < AXIS_KINDS; kind++) {
        for (int id = 0; id < PARAM_COUNT; id++) {
            if (axis_kind_of(id) == kind && id == end)
                return;
            if (axis_kind_of(id) == kind && varying.has[id])
                decide_axis(docket, id);
        }
    }
}

/* A hazard asks whether something works, and has no speed to rank. */
static struct docket open_docket(const struct results *run, const struct result_list *cases,
                                 struct choices *choices)
{
    struct docket docket = {.choices = choices, .all = cases};
    for (size_t i = 0; i < cases->count; i++)
        if (!equal(cases->items[i]->values[PARAM_KERNEL], "hazard"))
            result_list_add(&docket.cases, cases->items[i]);
    for (int id = 0; id < PARAM_COUNT; id++)
        docket.goes_with[id] = NO_AXIS;
    choices->refusals = xcalloc(1, sizeof *choices->refusals);
    *choices->refusals = refusals_of(run);
    choices->recommendation = recommend_nothing(&docket.cases);
    return docket;
}

/* A value that only follows from another, or only comes with one scenario, is no open question. */
static struct param_set contested_params(const struct result_list *cases, bool within_scenarios)
{
    struct param_set work = params_without(work_params(), PARAM_SET(PARAM_API, PARAM_TARGET));
    struct param_set varying = varying_params(cases), contested = {0};
    struct groups scenarios = group_by(cases, within_scenarios ? work : contested);
    for (size_t i = 0; i < scenarios.count; i++)
        contested = params_with(contested, varying_params(&scenarios.items[i]));
    for (int id = 0; id < PARAM_COUNT; id++)
        if (varying.has[id] && id != PARAM_WORKLOAD)
            contested =
                params_without(contested, following_params(&(struct axes){{{id, NULL}}, 1}));
    groups_free(&scenarios);
    return contested;
}

bool has_choice(const struct choices *choices)
{
    return choices->count && question_kinds(&choices->rankings[0].question) & ON_CHOICE;
}

bool is_decisive(const struct choices *choices, const struct ranking *ranking)
{
    return !has_choice(choices) || question_kinds(&ranking->question) & ON_CHOICE;
}

void choose_all(const struct results *run, const struct result_list *cases, struct choices *choices)
{
    struct docket docket = open_docket(run, cases, choices);
    decide_axes(&docket, NO_AXIS);
    choices->unpaired =
        params_common(choices->unpaired, contested_params(cases, has_choice(choices)));
    result_list_free(&docket.cases);
}

static void drop_rankings(struct choices *choices)
{
    while (choices->count)
        ranking_free(&choices->rankings[--choices->count]);
    result_list_free(&choices->recommendation.cases);
}

int choose_one(const struct results *run, const struct result_list *cases,
               const struct question *question, struct choices *choices, struct problem *problem)
{
    struct docket docket = open_docket(run, cases, choices);
    struct question asked = {question->axes, .best = question->best, .refusals = choices->refusals};
    struct ranking ranking = {0};
    if (is_one_choice(&asked))
        decide_axes(&docket, asked.axes.items[0].param);
    /* The earlier verdicts may have left none of these cases their partners. */
    int result = decide(&docket, &asked, &ranking, &(struct problem){0});
    if (result) {
        result_list_free(&docket.cases);
        result_list_extend(&docket.cases, cases);
        result = decide(&docket, &asked, &ranking, problem);
    }
    drop_rankings(choices);
    choices->recommendation = recommend_nothing(cases);
    if (!result)
        adopt(&ranking, &choices->recommendation);
    free(choices->rankings);
    choices->rankings = NULL;
    *APPEND(choices->rankings, choices->count) = ranking;
    result_list_free(&docket.cases);
    return result;
}

void choices_free(struct choices *choices)
{
    drop_rankings(choices);
    free(choices->rankings);
    if (choices->refusals)
        refusals_free(choices->refusals);
    free(choices->refusals);
}
