#include "bench/cli/plan.h"

#include "bench/cli/loaded_runs.h"
#include "bench/verdict/plan/plan_wording.h"
#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct option_spec options[] = {
    PLAN_OPTIONS,
    WHERE_OPTION,
    {"csv", NULL, "print CSV instead of a table", false},
    {"json", NULL, "print JSON instead of a table", false},
    {0},
};

struct plan_call {
    struct plan_request request;
    struct loaded_runs loaded;
    struct plan plan;
};

static int read_count(const struct arguments *arguments, const char *name, int least, int *count,
                      struct problem *problem)
{
    const char *text = option_value(arguments, name);
    int64_t value = *count;
    if (text && parse_count(text, least, INT_MAX, &value, problem))
        return option_blame(name, problem);
    *count = (int)value;
    return 0;
}

static int read_bytes(const struct arguments *arguments, const char *name, int64_t *bytes,
                      struct problem *problem)
{
    const char *text = option_value(arguments, name);
    return text && parse_bytes(text, bytes, problem) ? option_blame(name, problem) : 0;
}

/* Reads TARGET=VALUE, of --ceiling if `is_ceiling` and else of --capacity. */
static int read_limit(const char *word, bool is_ceiling, const struct strings *targets,
                      struct plan_request *request, struct problem *problem)
{
    const char *equals = strrchr(word, '=');
    if (!equals)
        return FAIL(problem, "'%s' is not TARGET=%s", word,
                    is_ceiling ? "RATE, as in lustre=40GB/s" : "BYTES, as in lustre=20TiB");
    char *name = xformat("%.*s", (int)(equals - word), word);
    int index = choose("target", trim(name), (const char *const *)targets->items, problem);
    free(name);
    if (index < 0)
        return -1;
    struct target_limits *limits = &request->limits[index];
    if (is_ceiling ? limits->ceiling > 0 : limits->quota >= 0)
        return FAIL(problem, "%s is given twice", limits->target);
    return is_ceiling ? parse_rate(equals + 1, &limits->ceiling, problem)
                      : parse_bytes(equals + 1, &limits->quota, problem);
}

static int read_limits(const struct arguments *arguments, const struct results *results,
                       struct plan_request *request, struct problem *problem)
{
    struct strings targets = {0};
    for (size_t i = 0; i < results->count; i++)
        strings_add_once(&targets, target_of(&results->items[i]));
    for (size_t i = 0; i < targets.count; i++)
        *APPEND(request->limits, request->limit_count) =
            (struct target_limits){.target = intern(targets.items[i]), .quota = -1};
    int result = 0;
    for (int is_ceiling = 0; is_ceiling < 2; is_ceiling++) {
        const char *name = is_ceiling ? "ceiling" : "capacity";
        const struct strings *words = option_values(arguments, name);
        for (size_t i = 0; !result && i < words->count; i++)
            if (read_limit(words->items[i], is_ceiling, &targets, request, problem))
                result = option_blame(name, problem);
    }
    strings_free(&targets);
    return result;
}

int read_plan_request(const struct arguments *arguments, const struct results *results,
                      struct plan_request *request, struct problem *problem)
{
    const char *every = option_value(arguments, "every"), *link = option_value(arguments, "link");
    *request = (struct plan_request){.copies = 1, .every_s = NAN};
    if (read_bytes(arguments, "size", &request->bytes, problem) ||
        read_bytes(arguments, "reserve-memory", &request->reserved_memory, problem) ||
        read_count(arguments, "ranks", 1, &request->ranks, problem) ||
        read_count(arguments, "nodes", 1, &request->nodes, problem) ||
        read_count(arguments, "copies", 0, &request->copies, problem))
        return -1;
    if (every && parse_seconds(every, &request->every_s, problem))
        return option_blame("every", problem);
    if (link && parse_rate(link, &request->link, problem))
        return option_blame("link", problem);
    /* A replay has its size. */
    for (size_t i = 0; !option_value(arguments, "size") && i < results->count; i++)
        if (*results->items[i].values[PARAM_RECORDING])
            request->bytes = size_max(request->bytes, results->items[i].bytes);
    if (!request->bytes)
        return FAIL(problem, "give the size of one output, above 0, as in --size 2TiB");
    if (request->ranks && request->nodes > request->ranks)
        return FAIL(problem, "%d ranks cannot use %d nodes", request->ranks, request->nodes);
    return read_limits(arguments, results, request, problem);
}

static void print_plan(const struct plan *plan)
{
    struct table table = {0};
    struct strings notes = plan_notes(plan);
    plan_add_table(plan, &table);
    table_print(&table, stdout);
    for (size_t i = 0; i < notes.count; i++) {
        fputs(i ? "" : "\n", stdout);
        print_wrapped(stdout, "%s", notes.items[i]);
    }
    putchar('\n');
    for (size_t i = 0; i < plan->advice_count; i++) {
        print_wrapped(stdout, "%s", plan_advice_text(plan, &plan->advice[i]));
        if (plan->advice[i].check)
            print_wrapped(stdout, "%s", plan->advice[i].check);
    }
    table_free(&table);
    strings_free(&notes);
}

static int carry_out(const struct arguments *arguments, struct plan_call *call,
                     struct problem *problem)
{
    struct loaded_runs *loaded = &call->loaded;
    bool csv = option_given(arguments, "csv"), json = option_given(arguments, "json");
    if (runs_load(arguments, &arguments->operands, loaded, problem) ||
        read_plan_request(arguments, loaded->runs, &call->request, problem))
        return EXIT_USAGE;
    if (runs_select(loaded, problem) ||
        plan_make(loaded->runs, loaded->cases, &call->request, &call->plan, problem))
        return EXIT_FAILED;
    struct text out = {0};
    if (csv)
        plan_add_csv(&call->plan, &out);
    else if (json)
        plan_add_json(&call->plan, &out, NULL);
    else
        print_plan(&call->plan);
    printf("%s%s", text_string(&out), json ? "\n" : "");
    text_free(&out);
    return EXIT_OK;
}

static int run(const struct arguments *arguments, struct problem *problem)
{
    struct plan_call call = {0};
    int code = carry_out(arguments, &call, problem);
    plan_free(&call.plan);
    runs_free(&call.loaded);
    free(call.request.limits);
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
