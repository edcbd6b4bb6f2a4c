/* Choosing a variable, whatever the format. */
#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAMES_SHOWN = 12 };

static int64_t variable_bytes(const struct variable_info *info)
{
    return size_mul(shape_elements(&info->shape), dtype_bytes(info->dtype));
}

static int check_usable(struct local_file *file, const char *name, struct variable_info *info,
                        struct problem *problem)
{
    *info = (struct variable_info){.filter = "none"};
    if (strlen(name) >= sizeof info->name)
        return FAIL(problem, "its name is too long");
    if (strchr(name, ':'))
        return FAIL(problem, "its name has a colon, which FILE:VARIABLE cannot express");
    memcpy(info->name, name, strlen(name));
    if (file->reader->describe(file, info, problem))
        return -1;
    if (variable_bytes(info) == 0)
        return FAIL(problem, "it holds no values: its shape is %s",
                    shape_format(&info->shape).text);
    if (variable_bytes(info) == SIZE_OVERFLOW)
        return FAIL(problem, "its shape %s is too large", shape_format(&info->shape).text);
    return file->reader->measure(file, info, problem);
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
    bool found = false;
    for (size_t i = 0; i < names->count; i++) {
        struct variable_info candidate;
        struct problem refusal = {0};
        if (describe_usable(file, names->items[i], &candidate, &refusal)) {
            problem_set(&first_refusal, refusal.status, "%s", refusal.text);
        } else if (!found || holds_more(&candidate, info)) {
            found = true;
            *info = candidate;
        }
    }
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

int survey_file(const char *path, const char *variable, struct variable_info *info,
                struct problem *problem)
{
    struct local_file file;
    struct problem obstacle = {0};
    char *ask_netcdf = NULL;
    int result = local_file_open(path, &file, problem);
    if (result == 0)
        result = choose_variable(&file, variable, info, problem);
    if (result == 0 && file.reader->check_for_netcdf &&
        file.reader->check_for_netcdf(&file, &obstacle) == 0)
        ask_netcdf = xstrdup(file.path);
    local_file_close(&file);
    if (ask_netcdf && netcdf_probe(ask_netcdf, info, &obstacle) == 0)
        info->format = FORMAT_NETCDF4;
    snprintf(info->netcdf_obstacle, sizeof info->netcdf_obstacle, "%.255s", obstacle.text);
    free(ask_netcdf);
    return result;
}
