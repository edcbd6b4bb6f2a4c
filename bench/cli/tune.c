#include "bench/tools/tune/tune.h"
#include "bench/case/params/workload.h"
#include "bench/case/table/table.h"
#include "bench/cli/shipped.h"

static const struct option_spec options[] = {
    {"config", "FILE", "one write, read or replay; a path, or the name of a shipped config", false},
    {"set", "KEY=VALUE", "replace a setting or a parameter: budget=60s (10m unless given)", true},
    {"output", "DIR", "the run's folder; results/NAME-TIME unless given", false},
    {0},
};

/* Of a list of workloads, such as a recording has, the first is tuned. */
static void keep_first_workload(struct config *config)
{
    for (size_t i = 0; i < config->matrix.count; i++) {
        struct block *block = &config->matrix.items[i];
        for (struct axis *axis = block->axes; axis < block->axes + block->count; axis++) {
            if (axis->id != PARAM_WORKLOAD || axis->count < 2)
                continue;
            print_wrapped(
                stderr,
                "bench: tuning %s, the first of %zu workloads. For another: --set workload=%s",
                workload_find(axis->values[0].text)->origin, axis->count,
                workload_find(axis->values[1].text)->origin);
            axis->count = 1;
        }
    }
}

static int run_tune(const struct arguments *arguments)
{
    struct problem problem = {0};
    struct config config = {0};
    struct run_options chosen = {.output = option_value(arguments, "output"),
                                 .call = &arguments->call};
    enum exit_code code = EXIT_USAGE;
    if (!option_given(arguments, "config") && !option_given(arguments, "set"))
        problem_set(&problem, STATUS_ERROR, "nothing to tune: give --config FILE");
    else if (shipped_load(arguments, &config, &problem) == 0)
        keep_first_workload(&config);
    if (!problem.status)
        code = tune(&config, &chosen, &problem);
    config_free(&config);
    if (problem.status)
        report_problem(&problem, code);
    return run_signal() ? 128 + run_signal() : (int)code;
}

const struct command command_tune = {
    .name = "tune",
    .usage = "--config FILE [OPTION...]",
    .summary = "Search for the fastest correct way to write or read one workload.",
    .options = options,
    .launches = true,
    .run = run_tune,
};
