#include "bench/tools/doctor/doctor.h"
#include "bench/cli/shipped.h"
#include "bench/tools/check/folder.h"

static const struct option_spec options[] = {
    {"config", "FILE", "take the targets and the launcher from this config", false},
    {"set", "KEY=VALUE", "replace a setting: targets.scratch=/mnt/x", true},
    {"check", "DIR", "instead, run the hazards under the settings of this result folder", false},
    {0},
};

static int run_doctor(const struct arguments *arguments, struct problem *problem)
{
    struct config config = {0};
    enum exit_code code = EXIT_USAGE;
    bool checks = option_given(arguments, "check");
    if (checks && (option_given(arguments, "config") || option_given(arguments, "set")))
        problem_set(
            problem, STATUS_ERROR,
            "--check takes everything from the run's folder, so it goes with no other option");
    else if (checks)
        code = check_folder(option_value(arguments, "check"), problem);
    else if (shipped_load(arguments, &config, problem) == 0)
        code = doctor(&config.settings, &arguments->call, problem);
    config_free(&config);
    return (int)code;
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[OPTION...]",
    .summary = "Show the stack as found, try each part of it, and say which programs are unsafe.",
    .options = options,
    .launches = true,
    .run = run_doctor,
};
