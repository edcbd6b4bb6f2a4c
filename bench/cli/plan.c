#include "bench/cli/command.h"
#include "bench/plan/plan.h"
#include "bench/results/result_list.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct option_spec options[] = {
    {"size", "BYTES", "the array bytes of one output, before compression: 2TiB", false},
    {"ranks", "N", "the ranks that write it (default: a row for each measured count)", false},
    {"nodes", "N", "the nodes that they run on", false},
    {"every", "TIME", "the interval between outputs: 30m", false},
    {"copies", "N", "outputs kept, besides the one being written (default 1)", false},
    {"capacity", "TARGET=BYTES", "a quota, in place of the free space; may be repeated", true},
    {"reserve-memory", "BYTES", "memory on each node that files on tmpfs may not take", false},
    WHERE_OPTION,
    {"csv", NULL, "print CSV instead of a table", false},
    {0},
};

struct plan_call {
    struct plan_request request;
    struct where where;
    struct results results;
    struct result_list cases;
    struct plan plan;
};

static int blame_option(const char *name, struct problem *problem)
{
    problem_prefix(problem, "--%s: ", name);
    return -1;
}

static int read_count(const struct arguments *arguments, const char *name, int least, int *count,
                      struct problem *problem)
{
    const char *text = option_value(arguments, name);
    int64_t value = *count;
    if (text && parse_count(text, least, INT_MAX, &value, problem))
        return blame_option(name, problem);
    *count = (int)value;
    return 0;
}

static int read_bytes(const struct arguments *arguments, const char *name, int64_t *bytes,
                      struct problem *problem)
{
    const char *text = option_value(arguments, name);
    return text && parse_bytes(text, bytes, problem) ? blame_option(name, problem) : 0;
}

static int read_request(const struct arguments *arguments, struct plan_request *request,
                        struct problem *problem)
{
    const char *every = option_value(arguments, "every");
    *request = (struct plan_request){.copies = 1, .every_s = NAN};
    if (read_bytes(arguments, "size", &request->bytes, problem) ||
        read_bytes(arguments, "reserve-memory", &request->reserved_memory, problem) ||
        read_count(arguments, "ranks", 1, &request->ranks, problem) ||
        read_count(arguments, "nodes", 1, &request->nodes, problem) ||
        read_count(arguments, "copies", 0, &request->copies, problem))
        return -1;
    if (every && parse_seconds(every, &request->every_s, problem))
        return blame_option("every", problem);
    if (!request->bytes)
        return FAIL(problem, "give the size of one output, above 0, as in --size 2TiB");
    if (request->ranks && request->nodes > request->ranks)
        return FAIL(problem, "%d ranks cannot use %d nodes", request->ranks, request->nodes);
    return 0;
}

static int read_quota(const char *word, const struct strings *targets, struct plan_request *request,
                      struct problem *problem)
{
    const char *equals = strrchr(word, '=');
    if (!equals)
        return FAIL(problem, "'%s' is not TARGET=BYTES, as in lustre=20TiB", word);
    char *name = xformat("%.*s", (int)(equals - word), word);
    int index = choose("target", trim(name), (const char *const *)targets->items, problem);
    free(name);
    if (index < 0 || !targets->items)
        return -1;
    const char *target = intern(targets->items[index]);
    for (size_t i = 0; i < request->quota_count; i++)
        if (request->quotas[i].target == target)
            return FAIL(problem, "%s is given twice", target);
    struct quota *quota = APPEND(request->quotas, request->quota_count);
    quota->target = target;
    return parse_bytes(equals + 1, &quota->bytes, problem);
}

static int read_quotas(const struct strings *words, struct plan_call *call, struct problem *problem)
{
    struct strings targets = {0};
    for (size_t i = 0; i < call->results.count; i++)
        strings_add_once(&targets, call->results.items[i].values[PARAM_TARGET]);
    int result = 0;
    for (size_t i = 0; !result && i < words->count; i++)
        result = read_quota(words->items[i], &targets, &call->request, problem);
    strings_free(&targets);
    return result ? blame_option("capacity", problem) : 0;
}

static int carry_out(const struct arguments *arguments, struct plan_call *call)
{
    struct problem problem = {0};
    if (read_request(arguments, &call->request, &problem) ||
        where_parse(option_values(arguments, "where"), &call->where, &problem) ||
        results_load(arguments->operands.items[0], &call->results, &problem) ||
        read_quotas(option_values(arguments, "capacity"), call, &problem))
        return report_problem(&problem, EXIT_USAGE);
    if (where_select(&call->where, &call->results, &call->cases, &problem) ||
        plan_make(&call->results, &call->cases, &call->request, &call->plan, &problem))
        return report_problem(&problem, EXIT_FAILED);
    if (option_given(arguments, "csv"))
        plan_print_csv(&call->plan, stdout);
    else
        plan_print(&call->plan, stdout);
    return EXIT_OK;
}

static int run(const struct arguments *arguments)
{
    struct plan_call call = {0};
    int code = carry_out(arguments, &call);
    plan_free(&call.plan);
    result_list_free(&call.cases);
    results_free(&call.results);
    where_free(&call.where);
    free(call.request.quotas);
    return code;
}

const struct command command_plan = {
    .name = "plan",
    .usage = "DIR --size BYTES [options]",
    .summary = "Predict the time and space that an output of a given size needs on each target.",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
