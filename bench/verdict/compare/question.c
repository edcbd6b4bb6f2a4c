#include "bench/verdict/compare/question.h"

#include "kernels/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES_LISTED = 6 };

struct refusals refusals_of(const struct results *run)
{
    return (struct refusals){.basis = safety_basis_of(run)};
}

void refusals_free(struct refusals *refusals)
{
    safety_basis_free(&refusals->basis);
    map_free(&refusals->places);
    free(refusals->reasons);
}

const char *refusal_clause(const struct safety *safety)
{
    const char *sentence = safety->sentence;
    if (safety->clearance != CLEARANCE_REFUSED)
        return NULL;
    return intern_format("%c%.*s", tolower((unsigned char)*sentence), (int)strlen(sentence) - 2,
                         sentence + 1);
}

const char **refusal_of(struct refusals *refusals, const struct result *result)
{
    struct text key = {0};
    values_key(result->values, params_with(tunable_params(), PARAM_SET(PARAM_TARGET, PARAM_RANKS)),
               &key);
    size_t count = refusals->places.count, place = map_add(&refusals->places, key.data, count);
    text_free(&key);
    if (place == count) {
        struct proposal proposal = proposal_of(result->values, NULL);
        struct safety safety = safety_judge(&refusals->basis, &proposal);
        *APPEND(refusals->reasons, count) = refusal_clause(&safety);
    }
    return &refusals->reasons[place];
}

enum axis_kind axis_kind_of(enum param_id id)
{
    if (params[id].flags & PARAM_TUNABLE)
        return params[id].flags & PARAM_LAUNCH ? FOR_LAUNCH : FOR_PROGRAM;
    if (id == PARAM_API || id == PARAM_SYNC || id == PARAM_QUANTIZE)
        return FOR_FILES;
    return id == PARAM_TARGET ? FOR_PLACE : NO_CHOICE;
}

unsigned question_kinds(const struct question *question)
{
    unsigned kinds = 0;
    for (size_t i = 0; i < question->axes.count; i++) {
        enum param_id id = question->axes.items[i].param;
        if (axis_kind_of(id) != NO_CHOICE)
            kinds |= id == PARAM_TARGET ? ON_TARGET : ON_SETTING;
        kinds |= id == PARAM_PML || id == PARAM_BTL ? ON_NETWORK : 0;
    }
    return question->between_runs ? ON_RUNS : kinds ? kinds : ON_TRAIT;
}

bool question_has_default(const struct question *question)
{
    return question_kinds(question) & ON_SETTING &&
           (question->axes.count > 1 || question->axes.items[0].param != PARAM_API);
}

bool keeps_default(const struct question *question, const struct result *result)
{
    for (size_t i = 0; i < question->axes.count; i++) {
        struct case_axis axis = question->axes.items[i];
        const char *value = axis_value(axis, result->values);
        if (*value && !equal(value, params[axis.param].default_value))
            return false;
    }
    return question_has_default(question);
}

/* Names the case's other settings, where it is those that are refused. */
static const char *refusal_in(const struct question *question, const struct result *result)
{
    const char *refusal = question->refusals ? *refusal_of(question->refusals, result) : NULL;
    if (!refusal)
        return NULL;
    struct result rest = *result;
    for (size_t i = 0; i < question->axes.count; i++) {
        const char **value = &rest.values[question->axes.items[i].param];
        *value = value_apart_from(question->axes.items[i], *value);
    }
    struct param_set others = params_common(changed_params(rest.values), tunable_params());
    return *refusal_of(question->refusals, &rest) == refusal
               ? intern_format("with %s, %s", describe_values(rest.values, others), refusal)
               : refusal;
}

const char *caveat_in(const struct question *question, const struct result *result,
                      enum caveat_id id)
{
    struct param_set axes = axes_params(&question->axes);
    return id == CAVEAT_UNSAFE ? refusal_in(question, result)
                               : case_caveat(result, id, question->between_runs ? NULL : &axes);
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

int explain_no_pairs(const struct result_list *cases, const struct question *question,
                     struct problem *problem)
{
    const char *name = axes_name(&question->axes);
    const char *axes = describe_axes(cases, varying_params(cases));
    struct groups values = group_by_axes(cases, &question->axes);
    bool varies = values.count > 1;
    groups_free(&values);
    if (!varies)
        return FAIL(problem, "nothing to compare: %s does not vary. Axes that do: %s", name, axes);
    return FAIL(problem,
                "nothing to compare: no two cases that ran differ in %s alone%s.%s Axes that "
                "vary: %s",
                name, question->baseline[0] ? ", with one at the baseline" : "",
                question->best ? "" : " Without --overall, --best lets the tunables differ too.",
                axes);
}
