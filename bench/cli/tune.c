#include "bench/tools/tune/tune.h"
#include "bench/case/params/workload.h"
#include "bench/case/table/table.h"
#include "bench/cli/shipped.h"
#include "bench/run/driver/run.h"
#include "bench/tools/record/replay_config.h"

#include <math.h>
#include <unistd.h>

extern const struct command command_record;

static const struct option_spec options[] = {
    {"config", "FILE", "one write, read or replay; a path, or the name of a shipped config", false},
    {"set", "KEY=VALUE", "replace a setting or a parameter: budget=60s (10m unless given)", true},
    {"prepare", "COMMAND", "a shell command that resets the program's files before each run",
     false},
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

static int record_into(const char *folder, const struct strings *command, struct problem *problem)
{
    struct strings words = {0};
    struct arguments arguments = {0};
    struct problem of_recording = {0};
    strings_split(&words, "record --output", ' ');
    strings_add(&words, folder);
    strings_add(&words, "--");
    strings_extend(&words, command);
    int status = arguments_parse(&command_record, (int)words.count - 1, words.items + 1, &arguments,
                                 &(bool){false}, problem)
                     ? EXIT_USAGE
                     : command_record.run(&arguments, &of_recording);
    report_problem(&of_recording);
    arguments_free(&arguments);
    strings_free(&words);
    return status;
}

/* The program is not run for a call that is wrong. */
static int claim_folder(const struct arguments *arguments, struct tune_request *request,
                        struct problem *problem)
{
    struct config config = {0};
    struct store store = {0};
    if (option_given(arguments, "config"))
        return FAIL(problem, "give --config FILE or -- COMMAND, not both");
    if (check_launcher_comes_after(arguments, problem) ||
        config_load(NULL, request->overrides, &config, problem))
        return -1;
    config_free(&config);
    if (store_create(&store, request->output, "tune", problem))
        return -1;
    request->output = intern(store.folder);
    store_discard(&store);
    return 0;
}

static int record_replay(const struct tune_request *request, struct config *config,
                         struct problem *problem)
{
    const char *seen = intern_format("%s/seen", request->output);
    const char *replay = intern_format("%s/" REPLAY_CONFIG, seen);
    struct strings shell = {(char *[]){"/bin/sh", "-c", (char *)request->prepare, NULL}, 3};
    struct text said = {0};
    if (request->prepare && process_capture(&shell, NULL, INFINITY, &said, problem))
        problem_prefix(problem, "--prepare: ");
    text_free(&said);
    int status = problem->status ? 0 : record_into(seen, request->command, problem);
    bool has_replay = access(replay, F_OK) == 0;
    if (status)
        return FAIL(
            problem, "the program ended with status %d, so nothing can be proven on it%s", status,
            has_replay ? intern_format(". To search on its calls: bench tune --config %s", replay)
                       : "");
    if (!has_replay)
        return FAIL(problem, "there are no calls to replay, so there is nothing to tune");
    return config_load(replay, request->overrides, config, problem);
}

static int run_tune(const struct arguments *arguments, struct problem *problem)
{
    struct config config = {0};
    struct tune_request request = {&config,
                                   option_values(arguments, "set"),
                                   &arguments->call,
                                   option_value(arguments, "output"),
                                   &arguments->operands,
                                   option_value(arguments, "prepare")};
    enum exit_code code = EXIT_USAGE;
    if (arguments->operands.count) {
        if (claim_folder(arguments, &request, problem) == 0)
            code = record_replay(&request, &config, problem) ? EXIT_FAILED
                                                             : tune_program(&request, problem);
    } else if (request.prepare) {
        problem_set(problem, STATUS_ERROR, "--prepare goes with -- COMMAND");
    } else if (!option_given(arguments, "config") && !option_given(arguments, "set")) {
        problem_set(problem, STATUS_ERROR, "nothing to tune: give --config FILE, or -- COMMAND");
    } else if (shipped_load(arguments, &config, problem) == 0) {
        keep_first_workload(&config);
        code = tune(&request, problem);
    }
    config_free(&config);
    return (int)code;
}

const struct command command_tune = {
    .name = "tune",
    .usage = "--config FILE [OPTION...] | [OPTION...] -- COMMAND...",
    .summary =
        "Search for the fastest safe settings for one workload, or for your own program.\n"
        "A COMMAND is recorded, tuned on its replay, and then run with the winner to prove it.",
    .most_operands = SIZE_MAX,
    .options = options,
    .launches = true,
    .run = run_tune,
};
