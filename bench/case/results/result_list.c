#include "bench/case/results/result_list.h"

#include "bench/case/table/table.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void result_list_add(struct result_list *cases, const struct result *result)
{
    *APPEND(cases->items, cases->count) = result;
}

struct result_list all_cases(const struct results *run)
{
    struct result_list cases = {0};
    for (size_t i = 0; i < run->count; i++)
        result_list_add(&cases, &run->items[i]);
    return cases;
}

void result_list_extend(struct result_list *cases, const struct result_list *more)
{
    for (size_t i = 0; i < more->count; i++)
        result_list_add(cases, more->items[i]);
}

void result_list_free(struct result_list *cases)
{
    free(cases->items);
    *cases = (struct result_list){0};
}

struct param_set varying_params(const struct result_list *cases)
{
    const char *const **values = xcalloc(cases->count, sizeof *values);
    for (size_t i = 0; i < cases->count; i++)
        values[i] = cases->items[i]->values;
    struct param_set set = params_differing(values, cases->count);
    free(values);
    return set;
}

void result_list_values(const struct result_list *cases, struct case_axis axis,
                        struct strings *values)
{
    struct groups groups = group_by_axes(cases, &(struct axes){{axis}, 1});
    for (size_t i = 0; i < groups.count; i++)
        strings_add(values, axis_shown(axis, groups.items[i].items[0]->values));
    groups_free(&groups);
}

size_t count_status(const struct result_list *cases, enum status status)
{
    size_t count = 0;
    for (size_t i = 0; i < cases->count; i++)
        count += cases->items[i]->status == status;
    return count;
}

size_t count_warned(const struct result_list *cases, const char *tag)
{
    size_t count = 0;
    for (size_t i = 0; i < cases->count; i++)
        count += result_warns(cases->items[i], tag);
    return count;
}

struct strings list_warning_tags(const struct result_list *cases)
{
    struct strings tags = {0};
    for (size_t i = 0; i < cases->count; i++)
        for (size_t j = 0; j < cases->items[i]->warnings.count; j++)
            strings_add_once(&tags, cases->items[i]->warnings.items[j].tag);
    return tags;
}

const char *warning_tags(const struct result_list *cases)
{
    struct strings tags = list_warning_tags(cases);
    return join_all(&tags, ", ");
}

double mean_ratio(const struct result_list *cases)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < cases->count; i++) {
        double ratio = result_ratio(cases->items[i]);
        sum += isnan(ratio) ? 0 : log(ratio);
        count += !isnan(ratio);
    }
    return count > 0 ? exp(sum / count) : NAN;
}

const char *result_status(const struct result *result)
{
    return result->status == STATUS_OK && result_has_failed(result) ? WARN_UNSTABLE
                                                                    : status_name(result->status);
}

static int gravity(const struct result *result)
{
    return result_has_failed(result) + status_is_failure(result->status) +
           (result->status == STATUS_CORRUPT);
}

bool fails_worse(const struct result *result, const struct result *other)
{
    return gravity(result) > (other ? gravity(other) : 0);
}

struct groups group_by_key(const struct result_list *cases,
                           void (*key_of)(const struct result *, struct text *key,
                                          const void *context),
                           const void *context)
{
    struct groups groups = {0};
    struct map indexes = {0};
    struct text key = {0};
    for (size_t i = 0; i < cases->count; i++) {
        text_clear(&key);
        key_of(cases->items[i], &key, context);
        if (!key.length)
            continue;
        size_t index = map_add(&indexes, key.data, groups.count);
        result_list_add(index < groups.count ? &groups.items[index]
                                             : APPEND(groups.items, groups.count),
                        cases->items[i]);
    }
    text_free(&key);
    map_free(&indexes);
    return groups;
}

static void key_of_params(const struct result *result, struct text *key, const void *set)
{
    values_key(result->values, *(const struct param_set *)set, key);
}

struct groups group_by(const struct result_list *cases, struct param_set set)
{
    return group_by_key(cases, key_of_params, &set);
}

static void key_of_axes(const struct result *result, struct text *key, const void *context)
{
    const struct axes *axes = context;
    for (size_t i = 0; i < axes->count; i++)
        text_printf(key, "%s\x1f", axis_value(axes->items[i], result->values));
}

struct groups group_by_axes(const struct result_list *cases, const struct axes *axes)
{
    return group_by_key(cases, key_of_axes, axes);
}

static void key_of_skip(const struct result *result, struct text *key, const void *unused)
{
    (void)unused;
    if (status_is_skip(result->status))
        text_printf(key, "%s.", result->reason);
}

struct groups group_skips(const struct result_list *cases)
{
    return group_by_key(cases, key_of_skip, NULL);
}

void groups_free(struct groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        result_list_free(&groups->items[i]);
    free(groups->items);
    *groups = (struct groups){0};
}

/* A comma separates values, but may also be part of one, as in env=UCX_TLS=rc,sm. */
static int accept_values(struct case_axis axis, const char *text, struct strings *accepted,
                         struct problem *problem)
{
    const char *value;
    bool whole = axis_parse_value(axis, text, &value, &(struct problem){0}) == 0;
    if (whole)
        strings_add_once(accepted, value);
    struct strings pieces = {0};
    strings_split(&pieces, text, ',');
    int result = 0;
    for (size_t i = 0; i < pieces.count; i++) {
        if (axis_parse_value(axis, trim(pieces.items[i]), &value,
                             whole ? &(struct problem){0} : problem))
            result = whole ? 0 : -1;
        else
            strings_add_once(accepted, value);
    }
    strings_free(&pieces);
    return result;
}

static int parse_word(const char *word, struct where *where, struct problem *problem)
{
    const char *equals = strchr(word, '=');
    if (!equals)
        return FAIL(problem, "write KEY=VALUE, as in ranks=4");
    char *key = xformat("%.*s", (int)(equals - word), word);
    struct case_axis axis;
    int result = axis_parse(trim(key), &axis, problem);
    free(key);
    if (result)
        return -1;
    size_t index = 0;
    while (index < where->count && (where->conditions[index].axis.param != axis.param ||
                                    where->conditions[index].axis.key != axis.key))
        index++;
    if (index == where->count)
        APPEND(where->conditions, where->count)->axis = axis;
    return accept_values(axis, equals + 1, &where->conditions[index].accepted, problem);
}

int where_parse(const struct strings *words, struct where *where, struct problem *problem)
{
    for (size_t i = 0; i < words->count; i++) {
        if (parse_word(words->items[i], where, problem)) {
            problem_prefix(problem, "--where %s: ", words->items[i]);
            return -1;
        }
    }
    return 0;
}

/* What `max` stands for, or "max" itself where the parameter is no count. */
static const char *largest_value(const struct result_list *cases, enum param_id id)
{
    const char *largest = "max";
    for (size_t i = 0; (id == PARAM_RANKS || id == PARAM_NODES) && i < cases->count; i++)
        if (strtol(cases->items[i]->values[id], NULL, 10) > strtol(largest, NULL, 10))
            largest = cases->items[i]->values[id];
    return largest;
}

static int reject(const struct result_list *cases, struct case_axis axis,
                  const struct strings *accepted, struct problem *problem)
{
    struct strings values = {0}, wanted = {0};
    result_list_values(cases, axis, &values);
    strings_extend(&wanted, accepted);
    return FAIL(problem, "no case is left with %s=%s. There are: %s", axis_name(axis),
                join_all(&wanted, " or "), join_all(&values, ", "));
}

static int narrow(const struct where *where, const struct condition *condition,
                  struct result_list *cases, struct problem *problem)
{
    const struct strings *accepted = &condition->accepted;
    int id = condition->axis.param;
    const char *largest = strings_contain(accepted, "max") ? largest_value(cases, id) : NULL;
    bool keeps_empty = where->keeps_inapplicable && !empty_is_a_value(id), any = false;
    struct result_list kept = {0};
    for (size_t i = 0; i < cases->count; i++) {
        const char *value = axis_value(condition->axis, cases->items[i]->values);
        bool matches = value == largest || strings_contain(accepted, value);
        if (matches || (keeps_empty && !*value))
            result_list_add(&kept, cases->items[i]);
        any |= matches;
    }
    int result = any ? 0 : reject(cases, condition->axis, accepted, problem);
    result_list_free(cases);
    *cases = kept;
    return result;
}

int where_select(const struct where *where, const struct results *results,
                 struct result_list *cases, struct problem *problem)
{
    *cases = all_cases(results);
    /* In the order of the parameters, so that `max` means the same however they were typed. */
    for (int id = 0; id < PARAM_COUNT; id++) {
        for (size_t i = 0; i < where->count; i++) {
            if (where->conditions[i].axis.param == id &&
                narrow(where, &where->conditions[i], cases, problem)) {
                problem_prefix(problem, "%s: ", results->folder);
                return -1;
            }
        }
    }
    return 0;
}

void where_free(struct where *where)
{
    for (size_t i = 0; i < where->count; i++)
        strings_free(&where->conditions[i].accepted);
    free(where->conditions);
}

const struct result *results_find(const struct results *run, const char *id,
                                  struct problem *problem)
{
    const struct result *found = NULL;
    for (size_t i = 0; i < run->count; i++) {
        const struct result *result = &run->items[i];
        if (found && starts_with(result->id, id))
            problem_set(problem, STATUS_ERROR, "several cases start with '%s': give more of the id",
                        id);
        found = starts_with(result->id, id) ? result : found;
    }
    if (!found)
        problem_set(problem, STATUS_ERROR, "%s has no case '%s': the ids are in its summary.csv",
                    run->folder, id);
    return problem->status ? NULL : found;
}
