#include "bench/cli/command.h"
#include "bench/compare/differences.h"
#include "bench/compare/report.h"
#include "bench/results/result_list.h"
#include "bench/table/table.h"
#include "kernels/base/units.h"

static const struct option_spec options[] = {
    {"by", "AXIS", "the parameter in which the two sides differ, such as io", false},
    {"baseline", "VALUE", "the value to compare against (default: the axis's first)", false},
    {"best", NULL, "set each side's fastest tunables against the other's", false},
    {"fail-slower", "SHARE", "exit 1 on a new failure, or a real slowdown beyond this: 10%", false},
    {"drift", "SHARE", "how much two equal runs differ (default: derived from their noise)", false},
    WHERE_OPTION,
    {"csv", NULL, "print CSV instead of a table", false},
    {0},
};

struct compare_call {
    struct compare_request request;
    struct where where;
    size_t run_count;
    struct results runs[2];
    struct result_list cases[2];
    struct comparison comparison;
};

static int read_share(const struct arguments *arguments, const char *name, double *share,
                      struct problem *problem)
{
    const char *text = option_value(arguments, name);
    if (!text || parse_fraction(text, share, problem) == 0)
        return 0;
    problem_prefix(problem, "--%s: ", name);
    return -1;
}

static int read_axis(const struct arguments *arguments, struct compare_request *request,
                     struct problem *problem)
{
    const char *axis = option_value(arguments, "by");
    const char *baseline = option_value(arguments, "baseline");
    if (baseline && (!axis || arguments->operands.count == 2))
        return FAIL(problem,
                    "--baseline goes with --by and one run; of two, the first is the baseline");
    if (axis && (request->axis = choose_param(axis, problem)) < 0) {
        problem_prefix(problem, "--by: ");
        return -1;
    }
    if (baseline && typed_value(request->axis, baseline, &request->baseline, problem)) {
        problem_prefix(problem, "--baseline: ");
        return -1;
    }
    return 0;
}

static int prepare(const struct arguments *arguments, struct compare_call *call,
                   struct problem *problem)
{
    struct compare_request *request = &call->request;
    *request = (struct compare_request){
        .axis = NO_AXIS, .best = option_given(arguments, "best"), .drift = -1};
    call->run_count = arguments->operands.count;
    call->where.keeps_inapplicable = true;
    if (option_given(arguments, "drift") && call->run_count == 1)
        return FAIL(problem, "--drift needs two runs: inside one, the rounds interleave");
    if (read_axis(arguments, request, problem) ||
        read_share(arguments, "fail-slower", &request->limit, problem) ||
        read_share(arguments, "drift", &request->drift, problem) ||
        where_parse(option_values(arguments, "where"), &call->where, problem))
        return -1;
    for (size_t i = 0; i < call->run_count; i++)
        if (results_load(arguments->operands.items[i], &call->runs[i], problem))
            return -1;
    return 0;
}

static void print(const struct compare_call *call, bool csv)
{
    const struct comparison *comparison = &call->comparison;
    FILE *prose = csv ? stderr : stdout;
    if (csv)
        comparison_print_csv(comparison, stdout);
    else
        comparison_print_table(comparison, stdout);
    comparison_print_omissions(comparison, prose);
    if (call->run_count == 2) {
        fputs("\n", prose);
        print_changes(&call->runs[0], &call->runs[1], comparison, prose);
    }
    if (csv && call->request.limit == 0)
        return;
    fputs("\n", prose);
    print_line(prose, "%s", comparison_advice(comparison));
}

static int compare(struct compare_call *call, struct problem *problem)
{
    if (call->run_count == 1)
        return compare_within(&call->cases[0], &call->request, &call->comparison, problem);
    call->comparison.old_folder = call->runs[0].folder;
    call->comparison.new_folder = call->runs[1].folder;
    return compare_between(&call->cases[0], &call->cases[1], &call->request, &call->comparison,
                           problem);
}

static int carry_out(const struct arguments *arguments, struct compare_call *call)
{
    struct problem problem = {0};
    if (prepare(arguments, call, &problem))
        return report_problem(&problem, EXIT_USAGE);
    for (size_t i = 0; i < call->run_count; i++)
        if (where_select(&call->where, &call->runs[i], &call->cases[i], &problem))
            return report_problem(&problem, EXIT_FAILED);
    if (call->run_count == 1 && call->request.axis == NO_AXIS) {
        problem_set(&problem, STATUS_ERROR, "give --by AXIS, or a second run. Axes that vary: %s",
                    describe_axes(&call->cases[0], varying_params(&call->cases[0])));
        return report_problem(&problem, EXIT_USAGE);
    }
    if (compare(call, &problem))
        return report_problem(&problem, EXIT_FAILED);
    print(call, option_given(arguments, "csv"));
    bool tripped = count_gate(&call->comparison, GATE_REGRESSION) ||
                   count_gate(&call->comparison, GATE_NEW_FAILURE);
    return tripped ? EXIT_FAILED : EXIT_OK;
}

static int run(const struct arguments *arguments)
{
    struct compare_call call = {0};
    int code = carry_out(arguments, &call);
    comparison_free(&call.comparison);
    where_free(&call.where);
    for (size_t i = 0; i < call.run_count; i++) {
        result_list_free(&call.cases[i]);
        results_free(&call.runs[i]);
    }
    return code;
}

const struct command command_compare = {
    .name = "compare",
    .usage = "DIR --by AXIS | OLD NEW [options]",
    .summary = "Say which setting or run is faster, and whether the difference is real.",
    .options = options,
    .least_operands = 1,
    .most_operands = 2,
    .run = run,
};
