/* Choosing and describing variables, whatever the format. */
#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/answer.h"
#include "kernels/datafile/local_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAMES_SHOWN = 12 };

int datafile_split(const char *reference, char **path, char **variable, struct problem *problem)
{
    const char *colon = strrchr(reference, ':');
    if (!colon || colon == reference || !colon[1])
        return FAIL(problem, "'%.200s' is not FILE:VARIABLE, such as /data/ocean.nc:temp",
                    reference);
    *path = xformat("%.*s", (int)(colon - reference), reference);
    *variable = xstrdup(colon + 1);
    return 0;
}

static int describe_named(struct local_file *file, const char *name, struct variable_info *info,
                          struct problem *problem)
{
    *info = (struct variable_info){.filter = "none", .stored_share = 1};
    if (strlen(name) >= sizeof info->name)
        return FAIL(problem,
                    "it lies too deep: the limit is %zu levels of groups, and %zu bytes for a name "
                    "with its groups",
                    sizeof info->name / 2 - 1, sizeof info->name - 1);
    memcpy(info->name, name, strlen(name));
    if (file->reader->describe(file, info, problem))
        return -1;
    if (variable_bytes(info) == SIZE_OVERFLOW)
        return FAIL(problem, "its shape %s is too large", shape_format(&info->shape).text);
    return 0;
}

static int reject_empty(const struct variable_info *info, struct problem *problem)
{
    return FAIL(problem, "it holds no values: its shape is %s", shape_format(&info->shape).text);
}

static int check_usable(struct local_file *file, const char *name, struct variable_info *info,
                        struct problem *problem)
{
    if (strchr(name, ':'))
        return FAIL(problem, "its name has a colon, which FILE:VARIABLE cannot express");
    if (describe_named(file, name, info, problem))
        return -1;
    if (info->is_text)
        return FAIL(problem, "it holds text, not numbers");
    if (info->is_scalar)
        return FAIL(problem, "it is a scalar, not an array");
    return variable_bytes(info) ? file->reader->measure(file, info, problem)
                                : reject_empty(info, problem);
}

static int describe_usable(struct local_file *file, const char *name, struct variable_info *info,
                           struct problem *problem)
{
    if (check_usable(file, name, info, problem) == 0)
        return 0;
    problem_prefix(problem, "variable '%.200s' cannot be used: ", name);
    return -1;
}

/* A name without its groups is the likeliest mistake. */
static const char *likely_meant(const char *variable, const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *slash = strrchr(names->items[i], '/');
        if (slash && equal(slash + 1, variable))
            return names->items[i];
    }
    return closest_name(variable, (const char *const *)names->items);
}

static int reject_name(const char *variable, const struct strings *names, struct problem *problem)
{
    struct text hint = {0};
    const char *meant = likely_meant(variable, names);
    if (meant)
        text_printf(&hint, "; did you mean '%s'?", meant);
    text_add(&hint, meant ? " It has: " : ". It has: ");
    for (size_t i = 0; i < names->count && i < NAMES_SHOWN; i++)
        text_printf(&hint, "%s%s", i ? ", " : "", names->items[i]);
    if (names->count > NAMES_SHOWN)
        text_printf(&hint, " and %zu more", names->count - NAMES_SHOWN);
    problem_set(problem, STATUS_ERROR, "no variable '%.200s'%s", variable, text_string(&hint));
    text_free(&hint);
    return -1;
}

static bool holds_more(const struct variable_info *a, const struct variable_info *b)
{
    double in_a = a->stored_share * (double)variable_bytes(a);
    double in_b = b->stored_share * (double)variable_bytes(b);
    return in_a != in_b ? in_a > in_b : variable_bytes(a) > variable_bytes(b);
}

static int describe_fullest(struct local_file *file, const struct strings *names,
                            struct variable_info *info, struct problem *problem)
{
    struct problem first_refusal = {0};
    char absent[sizeof info->passed_over] = "";
    int64_t absent_bytes = 0;
    bool found = false;
    for (size_t i = 0; i < names->count; i++) {
        struct variable_info candidate = {0};
        struct problem refusal = {0};
        if (describe_usable(file, names->items[i], &candidate, &refusal)) {
            problem_set(&first_refusal, refusal.status, "%s", refusal.text);
        } else if (!found || holds_more(&candidate, info)) {
            found = true;
            *info = candidate;
        }
        if ((refusal.status ? candidate.is_virtual : variable_has_holes(&candidate)) &&
            variable_bytes(&candidate) > absent_bytes) {
            absent_bytes = variable_bytes(&candidate);
            snprintf(absent, sizeof absent, "%.200s%s",
                     refusal.status ? refusal.text : candidate.name,
                     refusal.status ? "" : ", of which much has no storage");
        }
    }
    if (found && absent_bytes > variable_bytes(info))
        memcpy(info->passed_over, absent, sizeof absent);
    return found ? 0 : FAIL(problem, "no usable variable; %s", first_refusal.text);
}

static int choose_variable(struct local_file *file, const char *variable,
                           struct variable_info *info, struct problem *problem)
{
    char *name = variable ? file->reader->find(file, variable + strspn(variable, "/")) : NULL;
    struct strings names = {0};
    int result;
    if (name)
        result = describe_usable(file, name, info, problem);
    else if (file->reader->list(file, &names, problem))
        result = -1;
    else if (names.count == 0)
        result = FAIL(problem, "the file has no variables");
    else if (variable)
        result = reject_name(variable, &names, problem);
    else
        result = describe_fullest(file, &names, info, problem);
    strings_free(&names);
    free(name);
    return result;
}

struct subject {
    const char *path, *variable;
};

static void ask_for_variable(const void *data, struct text *answer, struct problem *problem)
{
    const struct subject *subject = data;
    struct local_file file;
    struct variable_info info = {0};
    if (local_file_open(subject->path, &file, problem) == 0 &&
        choose_variable(&file, subject->variable, &info, problem) == 0 &&
        (!file.reader->try_netcdf || file.reader->try_netcdf(&file, &info, problem) == 0))
        text_add_bytes(answer, (const char *)&info, sizeof info);
    local_file_close(&file);
}

static const struct text *ask(const char *topic, question *function, const struct subject *subject,
                              struct problem *problem)
{
    struct file_answer *answer = answer_for(topic, subject->path, subject->variable);
    answer_obtain(answer, function, subject);
    if (answer->problem.status == STATUS_OK)
        return &answer->bytes;
    problem_set(problem, answer->problem.status, "%s: %s", subject->path, answer->problem.text);
    return NULL;
}

int datafile_describe(const char *path, const char *variable, struct variable_info *info,
                      struct problem *problem)
{
    const struct text *answer =
        ask("variable", ask_for_variable, &(struct subject){path, variable}, problem);
    if (!answer)
        return -1;
    memcpy(info, answer->data, sizeof *info);
    return 0;
}

static bool has_values_in_a_record(const struct variable_info *info)
{
    struct shape record = info->shape;
    if (info->unlimited)
        record.size[0] = 1;
    return shape_elements(&record) > 0;
}

/* The answer is the usable variables, a string for each of the others, and the count of the first.
 */
static void ask_for_all(const void *data, struct text *answer, struct problem *problem)
{
    struct local_file file;
    struct strings names = {0};
    struct text left_out = {0};
    size_t count = 0;
    if (local_file_open(((const struct subject *)data)->path, &file, problem) == 0)
        file.reader->list(&file, &names, problem);
    for (size_t i = 0; i < names.count; i++) {
        struct variable_info info;
        struct problem refusal = {0};
        if (describe_named(&file, names.items[i], &info, &refusal) ||
            (!has_values_in_a_record(&info) && reject_empty(&info, &refusal)) ||
            ((info.is_virtual || !equal(info.filter, "none")) &&
             file.reader->measure(&file, &info, &refusal))) {
            text_printf(&left_out, "%.200s: %s%c", names.items[i], refusal.text, '\0');
        } else {
            text_add_bytes(answer, (const char *)&info, sizeof info);
            count++;
        }
    }
    text_add_bytes(answer, text_string(&left_out), left_out.length);
    text_add_bytes(answer, (const char *)&count, sizeof count);
    text_free(&left_out);
    strings_free(&names);
    local_file_close(&file);
}

int datafile_survey(const char *path, struct file_survey *survey, struct problem *problem)
{
    const struct text *answer = ask("all", ask_for_all, &(struct subject){path, NULL}, problem);
    if (!answer)
        return -1;
    *survey = (struct file_survey){.variables = (const void *)answer->data};
    const char *end = answer->data + answer->length - sizeof survey->count;
    memcpy(&survey->count, end, sizeof survey->count);
    for (const char *next = (const char *)(survey->variables + survey->count); next < end;
         next += strlen(next) + 1)
        strings_add(&survey->left_out, next);
    return 0;
}
