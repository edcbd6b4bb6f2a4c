#include "bench/tune/tune.h"
#include "bench/cli/shipped.h"

static const struct option_spec options[] = {
    {"config", "FILE", "one write or read workload; a path, or the name of a shipped config",
     false},
    {"set", "KEY=VALUE", "replace a setting or a parameter: budget=60s (10m unless given)", true},
    {"output", "DIR", "the run's folder; results/NAME-TIME unless given", false},
    {0},
};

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
