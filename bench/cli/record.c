/* The options of `bench record`. The standard output and the exit status are the program's. */
#include "bench/case/mpi/flavour.h"
#include "bench/case/table/table.h"
#include "bench/cli/command.h"
#include "bench/tools/record/program.h"
#include "bench/tools/record/recording.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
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

static int make_notes_folder(const char *folder, char notes[PATH_MAX], struct problem *problem)
{
    DIR *listing = opendir(folder);
    bool empty = true;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        empty &= equal(entry->d_name, ".") || equal(entry->d_name, "..");
    if (listing)
        closedir(listing);
    const char *path = intern_format("%s/notes", folder);
    if (!empty)
        return FAIL(problem, "%s is not empty: name a new folder with --output", folder);
    if (make_folders(path, problem))
        return -1;
    return realpath(path, notes) ? 0 : FAIL(problem, "%s: %s", path, strerror(errno));
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void remove_notes(const char *notes)
{
    nftw(notes, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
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

static int fold_notes(const struct arguments *arguments, const char *folder, const char *notes,
                      struct problem *problem)
{
    struct trace trace = {0};
    struct text word = {0};
    bool moved = false;
    int result = trace_read(notes, &trace, problem);
    if (result == 0) {
        print_gaps(&trace);
        result = recording_write(&trace, folder, stderr, &moved, problem);
    }
    const char *config = intern_format("%s/config.yaml", folder);
    text_add_shell_word(&word, result ? folder : config);
    if (result)
        print_line(stderr, "bench: the notes are kept. To try again: bench record --output %s",
                   word.data);
    else if (!moved)
        explain_nothing(&trace, &arguments->operands);
    else if (access(config, F_OK) == 0)
        print_line(stderr, "To replay it: bench --config %s", word.data);
    if (result == 0 && arguments->operands.count && !option_given(arguments, "keep"))
        remove_notes(notes);
    text_free(&word);
    trace_free(&trace);
    return result || !moved ? -1 : 0;
}

static int run(const struct arguments *arguments)
{
    const char *folder = option_value(arguments, "output");
    struct problem problem = {0};
    char notes[PATH_MAX];
    int status;
    if (!folder)
        problem_set(&problem, STATUS_ERROR, "name a folder for the recording, with --output DIR");
    else if (!arguments->operands.count && !realpath(intern_format("%s/notes", folder), notes))
        problem_set(&problem, STATUS_ERROR, "%s has no notes, so a command has to follow: %s",
                    folder, "bench record --output DIR -- COMMAND...");
    if (!folder || problem.status)
        return report_problem(&problem, EXIT_USAGE);
    if (!arguments->operands.count) {
        status = fold_notes(arguments, folder, notes, &problem) ? EXIT_FAILED : EXIT_OK;
    } else if (check_not_a_task(&problem) || program_check_recorder(&problem) ||
               make_notes_folder(folder, notes, &problem)) {
        status = EXIT_USAGE;
    } else if (program_run(&arguments->operands, notes, &status, &problem)) {
        remove_notes(notes);
    } else {
        signal(SIGXFSZ, SIG_IGN);
        fold_notes(arguments, folder, notes, &problem);
    }
    if (problem.status)
        report_problem(&problem, EXIT_FAILED);
    return status;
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
