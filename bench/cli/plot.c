#include "bench/cli/command.h"
#include "bench/report/report.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

static const struct option_spec options[] = {
    WHERE_OPTION,
    {"output", "DIR", "where figures/ and report.html go (default: the first run's folder)", false},
    {0},
};

/* Returns only on failure. */
static enum exit_code plot(const struct arguments *arguments, struct report *report,
                           struct where *where, struct text *json, struct problem *problem)
{
    if (where_parse(report->conditions, where, problem))
        return EXIT_USAGE;
    for (size_t i = 0; i < report->run_count; i++) {
        if (results_load(arguments->operands.items[i], &report->runs[i], problem))
            return EXIT_USAGE;
        if (where_select(where, &report->runs[i], &report->cases[i], problem))
            return EXIT_FAILED;
    }
    if (report_to_json(report, json, problem))
        return EXIT_USAGE;
    become_python(json, problem);
    return EXIT_FAILED;
}

static int run(const struct arguments *arguments)
{
    size_t count = arguments->operands.count;
    struct report report = {.output = option_value(arguments, "output"),
                            .conditions = option_values(arguments, "where"),
                            .runs = xcalloc(count, sizeof *report.runs),
                            .cases = xcalloc(count, sizeof *report.cases),
                            .run_count = count};
    struct where where = {.keeps_inapplicable = true};
    struct problem problem = {0};
    struct text json = {0};
    enum exit_code code = plot(arguments, &report, &where, &json, &problem);
    for (size_t i = 0; i < count; i++) {
        result_list_free(&report.cases[i]);
        results_free(&report.runs[i]);
    }
    free(report.runs);
    free(report.cases);
    where_free(&where);
    text_free(&json);
    return report_problem(&problem, code);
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
