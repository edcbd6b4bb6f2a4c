/* The options of `bench record`. The standard output and the exit status are the program's. */
#include "bench/case/table/table.h"
#include "bench/cli/command.h"
#include "bench/tools/record/folder.h"
#include "bench/tools/record/jobs.h"
#include "bench/tools/record/model_files.h"
#include "bench/tools/record/program.h"
#include "bench/tools/record/replay_config.h"
#include "bench/tools/record/trace_calls.h"
#include "bench/tools/record/trace_notes.h"

#include <signal.h>
#include <unistd.h>

static const struct option_spec options[] = {
    {"output", "DIR", "a new or empty folder for the replay, the model and the times", false},
    {"keep", NULL, "leave the ranks' notes for the model in DIR/notes", false},
    {0},
};

static void print_gaps(const struct trace *trace, const struct activity *activity)
{
    struct strings obstacles = {0};
    strings_extend(&obstacles, &trace->obstacles);
    for (size_t i = 0; i < activity->rank_count; i++)
        if (activity->ranks[i].obstacle)
            strings_add_once(&obstacles, activity->ranks[i].obstacle);
    for (size_t i = 0; i < obstacles.count; i++)
        print_wrapped(stderr, "bench: the program could not be recorded to its end: %s",
                      obstacles.items[i]);
    strings_free(&obstacles);
    if (activity->silent)
        print_wrapped(stderr,
                      "bench: %zu process%s could keep no notes: the folder is full, or the size "
                      "of files is limited (ulimit -f).",
                      activity->silent, activity->silent > 1 ? "es" : "");
    for (size_t i = 0; i < trace->uncounted.count; i++)
        print_wrapped(stderr,
                      "bench: the program also moved data %s. That is in the replay, but not in "
                      "the model or in recorded.csv.",
                      trace->uncounted.items[i]);
    if (trace->unfinished)
        print_wrapped(stderr,
                      "bench: the notes of %zu of %zu processes end early: they were killed, the "
                      "folder filled, or they passed %d MiB. What came before is used.",
                      trace->unfinished, trace->processes, NOTES_MAX_MIB);
    for (size_t i = 0; i < trace->session_count; i++) {
        const struct session *session = &trace->sessions[i];
        if (session->opening_count < (size_t)session->members) {
            print_wrapped(stderr,
                          "bench: %d ranks opened %s, but only %zu left notes of it. Do all nodes "
                          "see the folder, and get the variables LD_PRELOAD and " NOTES_VARIABLE
                          "?",
                          session->members, session->path, session->opening_count);
            break;
        }
    }
}

static void explain_nothing(const struct trace *trace, const struct strings *command)
{
    const char *fixed = trace->processes ? NULL : program_find_static(command);
    if (fixed)
        print_wrapped(stderr,
                      "bench: nothing was recorded: %s is statically linked, and only a "
                      "dynamically linked program can be watched",
                      fixed);
    else if (trace->processes)
        print_wrapped(stderr, "bench: no parallel I/O was recorded: no data was seen to move");
    else
        print_wrapped(
            stderr,
            "bench: no parallel I/O was recorded: no process started MPI. That is also how it "
            "looks when MPI is statically linked, or when the ranks cannot write to the folder");
}

static int publish(const struct arguments *arguments, const struct recording_folder *folder,
                   struct problem *problem)
{
    const char *place;
    bool has_model = access(intern_format("%s/config.yaml", folder->draft), F_OK) == 0;
    bool has_replay = access(intern_format("%s/" REPLAY_CONFIG, folder->draft), F_OK) == 0;
    if (arguments->operands.count && !option_given(arguments, "keep"))
        folder_discard(folder, NOTES_FOLDER);
    if (folder_publish(folder, &place, problem))
        return -1;
    if (!equal(place, folder->given))
        print_wrapped(stderr,
                      "bench: %s has other files under names that a recording needs. They stay as "
                      "they are, and the recording is in %s.",
                      folder->given, place);
    if (has_replay)
        print_line(stderr, "To make the same calls again: bench --config %s",
                   shell_word(intern_format("%s/" REPLAY_CONFIG, place)));
    if (has_model)
        print_line(stderr, "For other sizes, ranks or libraries: bench --config %s",
                   shell_word(intern_format("%s/config.yaml", place)));
    return 0;
}

static int read_trace(const char *source, const struct activity *activity, struct trace *trace,
                      struct problem *problem)
{
    struct strings jobs = jobs_list(source);
    int result = trace_add_folder(trace, intern_format("%s/" NOTES_FOLDER, source), problem) ||
                         trace_add_calls(trace, &jobs, problem)
                     ? -1
                     : 0;
    trace_finish(trace);
    if (activity->io_chosen)
        trace->component = activity->io_used;
    strings_free(&jobs);
    return result;
}

/* `found` is set if the program moved data, or failed at it. */
static int write_draft(const struct arguments *arguments, const struct recording_folder *folder,
                       bool *found, struct problem *problem)
{
    struct activity activity;
    struct trace trace = {0};
    const char *target = NULL;
    int result = activity_read(folder->source, &activity, problem) ||
                         read_trace(folder->source, &activity, &trace, problem)
                     ? -1
                     : 0;
    struct strings failures = activity_failures(&activity);
    if (result == 0) {
        print_gaps(&trace, &activity);
        if (activity.bytes_written || activity.bytes_read || failures.count)
            result = replay_configs_write(folder, &activity, stderr, &target, problem);
    }
    if (result == 0)
        result = model_files_write(&trace, folder->draft, target, stderr, found, problem);
    for (size_t i = 0; i < failures.count; i++)
        print_line(stderr, "%s", failures.items[i]);
    *found |= failures.count > 0;
    if (result == 0 && !*found && !activity.silent)
        explain_nothing(&trace, &arguments->operands);
    strings_free(&failures);
    activity_free(&activity);
    trace_free(&trace);
    return result;
}

static int fold_notes(const struct arguments *arguments, const struct recording_folder *folder,
                      struct problem *problem)
{
    bool found = false;
    int result = write_draft(arguments, folder, &found, problem);
    if (result == 0 && (found || option_given(arguments, "keep")))
        result = publish(arguments, folder, problem);
    if (result == 0 || folder->source != folder->draft)
        folder_discard(folder, "");
    else
        print_line(stderr, "bench: the notes are kept. To try again: bench record --output %s",
                   shell_word(folder->given));
    return result || !found ? -1 : 0;
}

static int run(const struct arguments *arguments, struct problem *problem)
{
    const char *output = option_value(arguments, "output");
    struct recording_folder folder;
    int status;
    if (!output) {
        problem_set(problem, STATUS_ERROR, "name a folder for the recording, with --output DIR");
        return EXIT_USAGE;
    }
    if (!arguments->operands.count) {
        if (folder_resume(output, &folder, problem))
            return EXIT_USAGE;
        return fold_notes(arguments, &folder, problem) ? EXIT_FAILED : EXIT_OK;
    }
    if (check_launcher_comes_after(arguments, problem) || program_check_recorder(problem) ||
        folder_begin(output, &folder, problem))
        return EXIT_USAGE;
    if (program_run(&arguments->operands, folder.draft, &status, problem)) {
        folder_discard(&folder, "");
        return status;
    }
    signal(SIGXFSZ, SIG_IGN);
    fold_notes(arguments, &folder, problem);
    return status;
}

static void more_help(FILE *out)
{
    fputs(
        "\nThe program must use MPI, and be dynamically linked. Its output, files and exit status\n"
        "stay as they are. All nodes must see DIR. It gets replay.yaml, which makes the same\n"
        "calls, and config.yaml, a model to edit. Without a COMMAND, they are made from the notes\n"
        "that an interrupted recording left in DIR.\n\n"
        "Example:\n  bench record --output seen -- srun -n 64 ./model input.nml\n"
        "  bench --config seen/replay.yaml --set io=ompio,romio\n",
        out);
}

const struct command command_record = {
    .name = "record",
    .usage = "--output DIR [--keep] -- COMMAND...",
    .summary = "Run a program unchanged, and write configs that do the same I/O.",
    .options = options,
    .most_operands = SIZE_MAX,
    .more_help = more_help,
    .run = run,
};
