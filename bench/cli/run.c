#include "bench/case/params.h"
#include "bench/cli/command.h"
#include "bench/cli/shipped.h"
#include "bench/driver/preflight.h"
#include "bench/driver/schedule.h"
#include "bench/results/digest.h"

static const struct option_spec options[] = {
    {"config", "FILE", "a path, or the name of a shipped config", false},
    {"set", "KEY=VALUE", "replace a setting or an axis: ranks=2,4; works without --config", true},
    {"output", "DIR", "the run's folder; results/NAME-TIME unless given", false},
    {"dry-run", NULL, "list the cases, their traffic and memory, and launch nothing", false},
    {"resume", "DIR", "finish an interrupted run", false},
    {"keep", NULL, "leave each case's last data file in its target", false},
    {"strict", NULL, "fail if a case is skipped for want of something on this machine", false},
    {0},
};

static void print_reference(FILE *out)
{
    fputs("\nSettings:\n", out);
    settings_print_help(out);
    fputs("\nParameters:\n", out);
    params_print_help(out);
    shipped_print(out);
}

static int exit_code(const struct run *run, bool strict)
{
    bool ran = false, failed = false, wanting = false;
    for (size_t i = 0; i < run->measurements.count; i++) {
        enum status status = run->measurements.items[i]->is.status;
        ran |= status == STATUS_OK;
        failed |= status_is_failure(status);
        wanting |= status == STATUS_SKIPPED;
    }
    if (!ran && !failed)
        fputs("bench: no case could run\n", stderr);
    else if (strict && wanting)
        fputs("bench: with --strict, cases skipped for want of something here are a failure\n",
              stderr);
    return ran && !failed && !(strict && wanting) ? EXIT_OK : EXIT_FAILED;
}

static int execute(struct run *run, bool strict)
{
    print_line(stderr, "bench: %zu case%s, results in %s", run->measurements.count,
               plural(run->measurements.count), run->store.folder);
    run_execute(run);
    run_finish(run);
    digest_print(&run->measurements, run->settings.precision, run->store.folder, stdout);
    struct text folder = {0};
    text_add_shell_word(&folder, run->store.folder);
    if (run->stopped)
        print_line(stdout, "Ended early: %s. To go on: bench --resume %s", run->stopped,
                   folder.data);
    print_line(stdout, "Results are in %s. For figures and a report: bench plot %s",
               run->store.folder, folder.data);
    text_free(&folder);
    fflush(stdout);
    if (run->store.problem.status)
        return report_problem(&run->store.problem, EXIT_FAILED);
    return run_signal() ? 128 + run_signal() : exit_code(run, strict);
}

static int check_resume_options(const struct arguments *arguments, struct problem *problem)
{
    static const char *const excluded[] = {"config", "set", "output", "dry-run", NULL};
    for (const char *const *name = excluded; *name; name++)
        if (option_given(arguments, *name))
            return FAIL(problem,
                        "--%s does not go with --resume, which takes everything from the "
                        "run's folder",
                        *name);
    return 0;
}

static void note_unused_parameters(const struct config *config,
                                   const struct measurements *measurements)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        bool used = !config_sets(config, id) || empty_is_a_value(id);
        for (size_t i = 0; !used && i < measurements->count; i++)
            used = *measurements->items[i]->is.values[id];
        if (!used)
            fprintf(stderr, "bench: %s has no effect on any of these cases; it applies to: %s\n",
                    params[id].name, params[id].where);
    }
}

static int run_with(const struct arguments *arguments, struct config *config, struct run *run)
{
    struct problem problem = {0};
    struct run_options chosen = {.output = option_value(arguments, "output"),
                                 .call = &arguments->call,
                                 .keep = option_given(arguments, "keep")};
    bool strict = option_given(arguments, "strict");
    if (option_given(arguments, "resume")) {
        if (check_resume_options(arguments, &problem) ||
            run_resume(run, option_value(arguments, "resume"), &chosen, config, &problem))
            return report_problem(&problem, EXIT_USAGE);
        return execute(run, strict);
    }
    if (!option_given(arguments, "config") && !option_given(arguments, "set"))
        problem_set(&problem, STATUS_ERROR,
                    "nothing to run: try --config quick.yaml, or see --help");
    if (problem.status || shipped_load(arguments, config, &problem) ||
        run_prepare(run, &config->settings, &problem) || run_expand(run, config, &problem))
        return report_problem(&problem, EXIT_USAGE);
    note_unused_parameters(config, &run->measurements);
    if (option_given(arguments, "dry-run")) {
        run_print_plan(run, stdout);
        return strict ? exit_code(run, true) : EXIT_OK;
    }
    if (run_start(run, config, &chosen, &problem))
        return report_problem(&problem, EXIT_USAGE);
    return execute(run, strict);
}

static int run_matrix(const struct arguments *arguments)
{
    struct config config = {0};
    struct run run = {0};
    int code = run_with(arguments, &config, &run);
    run_free(&run);
    config_free(&config);
    return code;
}

const struct command command_run = {
    .name = "run",
    .usage = "--config FILE [OPTION...]",
    .summary = "Run a matrix of cases, verify their data, and write the results as CSV.",
    .options = options,
    .launches = true,
    .more_help = print_reference,
    .run = run_matrix,
};
