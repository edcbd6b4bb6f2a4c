#include "bench/tools/explain/explain.h"
#include "bench/cli/command.h"
#include "bench/run/driver/run.h"

#include <stdlib.h>

static const struct option_spec options[] = {
    {"try", NULL, "run each remedy against the case in fresh rounds, and report its gain", false},
    {"all", NULL, "explain every case, not only the three that most need it", false},
    WHERE_OPTION,
    {"counts", NULL, "run nothing, and say what the run's counts alone show", false},
    {"here", NULL, "run the cases on this machine, although the run was made on another", false},
    {"set", "KEY=VALUE", "replace a setting: rounds=12 for --try, budget=5m (30m unless given)",
     true},
    {"output", "DIR", "the folder for its runs and profiles; DIR/explain unless given", false},
    {"csv", NULL, "print CSV, with a row for each finding", false},
    {"json", NULL, "print JSON", false},
    {0},
};

static int read_request(const struct arguments *arguments, struct explain_request *request,
                        struct problem *problem)
{
    *request = (struct explain_request){
        .case_ids = {arguments->operands.items + 1, arguments->operands.count - 1},
        .overrides = option_values(arguments, "set"),
        .call = &arguments->call,
        .output = option_value(arguments, "output"),
        .all = option_given(arguments, "all"),
        .try_remedies = option_given(arguments, "try"),
        .counts_only = option_given(arguments, "counts"),
        .here = option_given(arguments, "here")};
    if (option_given(arguments, "csv") && option_given(arguments, "json"))
        return FAIL(problem, "give --csv or --json, not both");
    if (request->try_remedies && request->counts_only)
        return FAIL(problem, "give --try or --counts, not both");
    if (request->case_ids.count && (request->all || option_given(arguments, "where")))
        return FAIL(problem, "name the cases, or choose them with --all and --where, not both");
    return where_parse(option_values(arguments, "where"), &request->where, problem);
}

static void print(const struct arguments *arguments, const struct explanations *all)
{
    struct text text = {0};
    if (option_given(arguments, "json")) {
        explanations_add_json(all, &text, NULL);
        text_add(&text, "\n");
    } else if (option_given(arguments, "csv")) {
        explanations_add_csv(all, &text);
    } else {
        explanations_print(all, stdout);
    }
    fputs(text_string(&text), stdout);
    text_free(&text);
}

static int run_explain(const struct arguments *arguments)
{
    struct problem problem = {0};
    struct explain_request request;
    struct results run = {0};
    struct explanations all = {0};
    int code = EXIT_OK;
    if (read_request(arguments, &request, &problem) ||
        results_load(arguments->operands.items[0], &run, &problem) ||
        explain(&run, &request, &all, &problem))
        code = report_problem(&problem, status_is_skip(problem.status) ? EXIT_FAILED : EXIT_USAGE);
    else
        print(arguments, &all);
    free(all.items);
    results_free(&run);
    where_free(&request.where);
    return run_signal() ? 128 + run_signal() : code;
}

const struct command command_explain = {
    .name = "explain",
    .usage = "DIR [CASE...] [OPTION...]",
    .summary = "Say why a write or read takes its time, and what to change.\n"
               "It runs the cases again under probes. The start of a case's id is enough.",
    .options = options,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .launches = true,
    .run = run_explain,
};
