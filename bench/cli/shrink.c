#include "bench/tools/shrink/shrink.h"
#include "bench/cli/command.h"

static const struct option_spec options[] = {
    {"set", "KEY=VALUE", "replace a setting: budget=5m (30m unless given), timeout=10s", true},
    {"output", "DIR", "the folder for its runs and its report; results/NAME-TIME unless given",
     false},
    {0},
};

static int run_shrink(const struct arguments *arguments, struct problem *problem)
{
    struct run_options chosen = {.output = option_value(arguments, "output"),
                                 .call = &arguments->call};
    return (int)shrink(arguments->operands.items[0], arguments->operands.items[1],
                       option_values(arguments, "set"), &chosen, problem);
}

const struct command command_shrink = {
    .name = "shrink",
    .usage = "DIR CASE [OPTION...]",
    .summary = "Reduce a failed case of a run, and find the changes that avoid the failure.",
    .options = options,
    .least_operands = 2,
    .most_operands = 2,
    .launches = true,
    .run = run_shrink,
};
