#include "bench/tools/doctor/doctor.h"
#include "bench/cli/shipped.h"
#include "bench/run/driver/schedule.h"

static const struct option_spec options[] = {
    {"config", "FILE", "take the targets and the launcher from this config", false},
    {"set", "KEY=VALUE", "replace a setting: targets.scratch=/mnt/x", true},
    {0},
};

static int run_doctor(const struct arguments *arguments)
{
    struct problem problem = {0};
    struct config config = {0};
    enum exit_code code = EXIT_USAGE;
    if (shipped_load(arguments, &config, &problem) == 0)
        code = doctor(&config.settings, &arguments->call, &problem);
    config_free(&config);
    if (problem.status)
        report_problem(&problem, code);
    return run_signal() ? 128 + run_signal() : (int)code;
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[OPTION...]",
    .summary = "Show the stack as found, and try each part of it with a tiny verified run.",
    .options = options,
    .launches = true,
    .run = run_doctor,
};
