#include "bench/cli/loaded_runs.h"
#include "bench/cli/plan.h"
#include "bench/verdict/report/report.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

static const struct option_spec options[] = {
    WHERE_OPTION,
    {"output", "DIR", "where figures/ and report.html go (default: the first run's folder)", false},
    {"title", "TEXT", "the report's title (default: the runs' names)", false},
    {"note", "TEXT", "a paragraph under the title", false},
    PLAN_OPTIONS,
    {0},
};

static bool asks_for_plan(const struct arguments *arguments)
{
    static const struct option_spec plan_options[] = {PLAN_OPTIONS};
    for (size_t i = 0; i < COUNT_OF(plan_options); i++)
        if (option_given(arguments, plan_options[i].name))
            return true;
    return false;
}

/* Returns only on failure. */
static enum exit_code plot(const struct arguments *arguments, struct report *report,
                           struct loaded_runs *loaded, struct text *json, struct problem *problem)
{
    if (runs_load(arguments, &arguments->operands, loaded, problem))
        return EXIT_USAGE;
    if (runs_select(loaded, problem))
        return EXIT_FAILED;
    report->runs = loaded->runs;
    report->cases = loaded->cases;
    report_order_runs(report);
    if (asks_for_plan(arguments) &&
        read_plan_request(arguments, &report->runs[report->newest], &report->request, problem))
        return EXIT_USAGE;
    if (report_to_json(report, json, problem))
        return EXIT_USAGE;
    become_python(json, problem);
    return EXIT_FAILED;
}

static int run(const struct arguments *arguments, struct problem *problem)
{
    struct loaded_runs loaded = {.where.keeps_inapplicable = true};
    struct report report = {.output = option_value(arguments, "output"),
                            .title = option_value(arguments, "title"),
                            .note = option_value(arguments, "note"),
                            .where = &loaded.where,
                            .conditions = option_values(arguments, "where"),
                            .run_count = arguments->operands.count};
    struct text json = {0};
    enum exit_code code = plot(arguments, &report, &loaded, &json, problem);
    history_free(&report.history);
    free(report.request.limits);
    runs_free(&loaded);
    text_free(&json);
    return (int)code;
}

const struct command command_plot = {
    .name = "plot",
    .usage = "DIR... [options]",
    .summary = "Draw figures of one run or several, and write report.html.",
    .options = options,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
