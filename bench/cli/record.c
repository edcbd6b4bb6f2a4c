/* The options of `bench record`. The standard output and the exit status are the program's. */
#include "bench/case/mpi/flavour.h"
#include "bench/case/table/table.h"
#include "bench/cli/command.h"
#include "bench/tools/record/folder.h"
#include "bench/tools/record/program.h"
#include "bench/tools/record/recording.h"
#include "kernels/base/memory.h"

#include <signal.h>
#include <unistd.h>

static const struct option_spec options[] = {
    {"output", "DIR", "a new or empty folder for config.yaml, the workloads and the times", false},
    {"keep", NULL, "leave the ranks' notes in DIR/notes", false},
    {0},
};

static int check_not_a_task(struct problem *problem)
{
    const char *const counts[] = {mpi_flavour->size_variable, "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (variable_number(counts[i], 1) > 1)
            return FAIL(problem, "the launcher goes after record: bench record --output DIR -- "
                                 "srun -n 8 ./program");
    return 0;
}

static void print_gaps(const struct trace *trace)
{
    for (size_t i = 0; i < trace->obstacles.count; i++)
        print_wrapped(stderr, "bench: the program could not be recorded to its end: %s",
                      trace->obstacles.items[i]);
    for (size_t i = 0; i < trace->uncounted.count; i++)
        print_wrapped(
            stderr, "bench: the program also moved data %s. That is neither mirrored nor counted.",
            trace->uncounted.items[i]);
    if (trace->unfinished)
        print_wrapped(stderr,
                      "bench: the notes of %zu of %zu processes end early: they were killed, the "
                      "folder filled, or they passed %d MiB. What came before is used.",
                      trace->unfinished, trace->processes, NOTES_MAX_MIB);
    if (trace->damaged)
        print_wrapped(stderr,
                      "bench: the notes of %zu of %zu processes are damaged. What comes before the "
                      "damage is used.",
                      trace->damaged, trace->processes);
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
        print_wrapped(stderr,
                      "bench: no parallel I/O was recorded: no MPI process opened a file through "
                      "MPI-IO, HDF5, netCDF or PnetCDF. That is also how it looks when they are "
                      "statically linked, or when the ranks cannot write to the folder");
}

static const char *shell_word(const char *word)
{
    struct text quoted = {0};
    text_add_shell_word(&quoted, word);
    return intern_text(&quoted);
}

static int publish(const struct arguments *arguments, const struct recording_folder *folder,
                   struct problem *problem)
{
    const char *place;
    bool has_model = access(intern_format("%s/config.yaml", folder->draft), F_OK) == 0;
    if (arguments->operands.count && !option_given(arguments, "keep"))
        folder_discard(folder, NOTES_FOLDER);
    if (folder_publish(folder, &place, problem))
        return -1;
    if (!equal(place, folder->given))
        print_wrapped(stderr,
                      "bench: %s has other files under names that a recording needs. They stay as "
                      "they are, and the recording is in %s.",
                      folder->given, place);
    if (has_model)
        print_line(stderr, "To replay it: bench --config %s",
                   shell_word(intern_format("%s/config.yaml", place)));
    return 0;
}

static int fold_notes(const struct arguments *arguments, const struct recording_folder *folder,
                      struct problem *problem)
{
    struct trace trace = {0};
    bool moved = false;
    int result = trace_read(intern_format("%s/" NOTES_FOLDER, folder->source), &trace, problem);
    if (result == 0) {
        print_gaps(&trace);
        result = recording_write(&trace, folder->draft, stderr, &moved, problem);
    }
    if (result == 0 && !moved)
        explain_nothing(&trace, &arguments->operands);
    if (result == 0)
        result = publish(arguments, folder, problem);
    if (result && folder->source != folder->draft)
        folder_discard(folder, "");
    else if (result)
        print_line(stderr, "bench: the notes are kept. To try again: bench record --output %s",
                   shell_word(folder->given));
    trace_free(&trace);
    return result || !moved ? -1 : 0;
}

static int record(const struct arguments *arguments, const char *output, struct problem *problem)
{
    struct recording_folder folder;
    int status;
    if (!arguments->operands.count) {
        if (folder_resume(output, &folder, problem))
            return EXIT_USAGE;
        return fold_notes(arguments, &folder, problem) ? EXIT_FAILED : EXIT_OK;
    }
    if (check_not_a_task(problem) || program_check_recorder(problem) ||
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

static int run(const struct arguments *arguments)
{
    const char *output = option_value(arguments, "output");
    struct problem problem = {0};
    if (!output) {
        problem_set(&problem, STATUS_ERROR, "name a folder for the recording, with --output DIR");
        return report_problem(&problem, EXIT_USAGE);
    }
    int status = record(arguments, output, &problem);
    return problem.status ? report_problem(&problem, status) : status;
}

static void more_help(FILE *out)
{
    fputs("\nThe program must be dynamically linked, and use MPI-IO, HDF5, netCDF or PnetCDF. Its\n"
          "output, files and exit status stay as they are. All nodes must see DIR. Without a\n"
          "COMMAND, the notes that an interrupted recording left in DIR are turned into "
          "workloads.\n\n"
          "Example:\n  bench record --output seen -- srun -n 64 ./model input.nml\n"
          "  bench --config seen/config.yaml --set io=ompio,romio\n",
          out);
}

const struct command command_record = {
    .name = "record",
    .usage = "--output DIR [--keep] -- COMMAND...",
    .summary = "Run a program unchanged, and write a config that does the same I/O.",
    .options = options,
    .most_operands = SIZE_MAX,
    .more_help = more_help,
    .run = run,
};
