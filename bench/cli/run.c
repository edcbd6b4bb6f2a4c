#include "bench/case/params/workload.h"
#include "bench/case/results/digest.h"
#include "bench/cli/command.h"
#include "bench/cli/shipped.h"
#include "bench/run/driver/dry_run.h"
#include "bench/run/driver/rounds.h"
#include "bench/run/driver/trials.h"
#include "bench/tools/check/folder.h"
#include "bench/tools/record/recording.h"
#include "bench/verdict/compare/verdict.h"
#include "kernels/base/memory.h"

#include <string.h>

static const struct option_spec options[] = {
    {"config", "FILE", "a path, or the name of a shipped config", false},
    {"set", "KEY=VALUE", "replace a setting or an axis: ranks=2,4; works without --config", true},
    {"output", "DIR", "the run's folder; results/NAME-TIME unless given", false},
    {"dry-run", NULL, "list the cases, their traffic, memory and time; launch nothing", false},
    {"like", "DIR", "for --dry-run: take the times of this earlier run", false},
    {"rate", "RATE", "for --dry-run: assume this for each node, in place of 500MiB/s", false},
    {"resume", "DIR", "finish an interrupted run, or with --set rounds=N add rounds", false},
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
        failed |= has_failed(status, &run->measurements.items[i]->warnings);
        wanting |= status == STATUS_SKIPPED;
    }
    if (!ran && !failed)
        fputs("bench: no case could run\n", stderr);
    else if (strict && wanting)
        fputs("bench: with --strict, cases skipped for want of something here are a failure\n",
              stderr);
    return ran && !failed && !(strict && wanting) ? EXIT_OK : EXIT_FAILED;
}

/* A bare `srun bench` has one task, and its user may not know. */
static void warn_of_one_rank(const struct run *run)
{
    bool any = false;
    for (size_t i = 0; i < run->measurements.count; i++) {
        const struct bench_case *is = &run->measurements.items[i]->is;
        if (!status_is_skip(is->status) && !equal(is->values[PARAM_RANKS], "1"))
            return;
        any |= !status_is_skip(is->status);
    }
    const char *remedy = run->context.max_ranks > 1 ? "--set ranks=max"
                         : run->allocation.job_id   ? "more tasks, as in srun -N 2 -n 8 bench"
                                                    : "--set ranks=4 --set oversubscribe=true";
    if (any)
        print_wrapped(stderr,
                      "bench: warning: every case has one rank, so this run compares nothing "
                      "collective. Give it %s",
                      remedy);
}

static int execute(struct run *run, bool strict, struct problem *problem)
{
    print_line(stderr, "bench: %zu case%s, results in %s", run->measurements.count,
               plural(run->measurements.count), run->store.folder);
    run_check_cases(run);
    warn_of_one_rank(run);
    run_execute(run);
    recording_judge_models(&run->measurements);
    run_finish(run);
    digest_print(&run->measurements, run->settings.precision, run->store.folder, stdout);
    run_print_limits(run, stdout);
    recording_print_nearness(&run->measurements, stdout);
    const char *folder = shell_word(run->store.folder);
    if (run->stopped)
        print_line(stdout, "Ended early: %s. To go on: bench --resume %s", run->stopped, folder);
    print_line(stdout, "Results are in %s. For figures and a report: bench plot %s",
               run->store.folder, folder);
    fflush(stdout);
    if (!run->store.problem.status)
        check_and_answer(run->store.folder, &run->store.problem);
    fflush(stdout);
    *problem = run->store.problem;
    return problem->status || run_signal() ? EXIT_FAILED : exit_code(run, strict);
}

static int check_resume_options(const struct arguments *arguments, struct problem *problem)
{
    static const char *const excluded[] = {"config", "output", "dry-run", NULL};
    for (const char *const *name = excluded; *name; name++)
        if (option_given(arguments, *name))
            return FAIL(problem,
                        "--%s does not go with --resume, which takes everything from the "
                        "run's folder",
                        *name);
    /* These decide how many samples there are, and not what a sample is. */
    static const char *const keys[] = {"rounds", "budget", "precision", "pass_budget",
                                       "stop_when_clear"};
    const struct strings *words = option_values(arguments, "set");
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i] + strspn(words->items[i], " ");
        size_t length = strcspn(word, "= "), key = 0;
        while (key < COUNT_OF(keys) &&
               (!starts_with(word, keys[key]) || strlen(keys[key]) != length))
            key++;
        if (key == COUNT_OF(keys))
            return FAIL(
                problem,
                "--set %.100s does not go with --resume, since old and new samples must be "
                "alike. It takes rounds, budget, precision, pass_budget and stop_when_clear",
                word);
    }
    return 0;
}

static int dry_run(const struct arguments *arguments, struct run *run, struct problem *problem)
{
    struct results earlier = {0};
    const char *like = option_value(arguments, "like"), *rate = option_value(arguments, "rate");
    struct pace pace = {.earlier = like ? &earlier : NULL};
    if (rate && parse_rate(rate, &pace.node_rate, problem))
        option_blame("rate", problem);
    else if (like && results_load(like, &earlier, problem))
        option_blame("like", problem);
    if (!problem->status)
        dry_run_print(run, &pace, stdout);
    results_free(&earlier);
    if (problem->status)
        return EXIT_USAGE;
    fflush(stdout);
    warn_of_one_rank(run);
    return option_given(arguments, "strict") ? exit_code(run, true) : EXIT_OK;
}

/* What a workload gives may well not apply to another kernel, API or access than its own. */
static bool is_asked_for(const struct config *config, const struct measurements *measurements,
                         enum param_id id)
{
    bool as_written = !config_sets(config, PARAM_KERNEL) && !config_sets(config, PARAM_API) &&
                      !config_sets(config, PARAM_ACCESS) && !(params[id].flags & PARAM_ARRAY);
    for (size_t i = 0; as_written && i < measurements->count; i++)
        if (workload_gives(workload_find(measurements->items[i]->is.values[PARAM_WORKLOAD]), id))
            return true;
    return config_sets(config, id);
}

static void note_unused_parameters(const struct config *config,
                                   const struct measurements *measurements)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        bool used = !is_asked_for(config, measurements, id) || empty_is_a_value(id);
        for (size_t i = 0; !used && i < measurements->count; i++)
            used = *measurements->items[i]->is.values[id];
        if (!used)
            fprintf(stderr, "bench: %s has no effect on any of these cases; it applies to: %s\n",
                    params[id].name, params[id].where);
    }
}

/* The folder must tell what may be advised for the program, also once its recording is gone. */
static void note_recorded_program(struct run *run)
{
    struct program_traits all = {.known = true};
    for (size_t i = 0; i < run->measurements.count; i++) {
        struct program_traits traits = recording_traits(&run->measurements.items[i]->is);
        if (traits.recorded)
            all = (struct program_traits){true, all.known && traits.known, all.uses | traits.uses,
                                          traits.io};
    }
    if (all.recorded)
        program_traits_put(run->manifest, &all);
}

static int run_with(const struct arguments *arguments, struct config *config, struct run *run,
                    struct problem *problem)
{
    struct run_options chosen = {.output = option_value(arguments, "output"),
                                 .call = &arguments->call,
                                 .is_settled = are_told_apart,
                                 .keep = option_given(arguments, "keep")};
    bool strict = option_given(arguments, "strict");
    if ((option_given(arguments, "like") || option_given(arguments, "rate")) &&
        !option_given(arguments, "dry-run")) {
        problem_set(problem, STATUS_ERROR, "--like and --rate go with --dry-run");
        return EXIT_USAGE;
    }
    if (option_given(arguments, "resume")) {
        if (check_resume_options(arguments, problem))
            return EXIT_USAGE;
        if (trials_clean_up(option_value(arguments, "resume")))
            fputs("bench: removed any scratch files that the folder's trials had left\n", stderr);
        if (run_resume(run, option_value(arguments, "resume"), option_values(arguments, "set"),
                       &chosen, config, problem))
            return EXIT_USAGE;
        return execute(run, strict, problem);
    }
    if (!option_given(arguments, "config") && !option_given(arguments, "set"))
        problem_set(problem, STATUS_ERROR,
                    "nothing to run: try --config quick.yaml, or see --help");
    if (problem->status || shipped_load(arguments, config, problem) ||
        run_prepare(run, &config->settings, problem) || run_expand(run, config, problem))
        return EXIT_USAGE;
    note_unused_parameters(config, &run->measurements);
    if (option_given(arguments, "dry-run"))
        return dry_run(arguments, run, problem);
    if (run_start(run, config, &chosen, problem))
        return EXIT_USAGE;
    note_recorded_program(run);
    return execute(run, strict, problem);
}

static int run_matrix(const struct arguments *arguments, struct problem *problem)
{
    struct config config = {0};
    struct run run = {0};
    int code = run_with(arguments, &config, &run, problem);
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
