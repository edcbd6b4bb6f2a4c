#include "bench/case/mpi/stack.h"
#include "bench/case/system/install.h"
#include "bench/case/system/secrets.h"
#include "bench/cli/command.h"
#include "bench/cli/internal.h"
#include "bench/run/driver/run.h"
#include "bench/run/launch/parent.h"
#include "build_config.h"
#include "kernels/api/api.h"
#include "kernels/base/choice.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

extern const struct command command_run, command_compare, command_explain, command_plan,
    command_history, command_plot, command_tune, command_shrink, command_import, command_record,
    command_try, command_doctor;

static const struct command *const commands[] = {
    &command_run,     &command_compare, &command_explain, &command_plan,
    &command_history, &command_plot,    &command_tune,    &command_shrink,
    &command_import,  &command_record,  &command_try,     &command_doctor,
};

static void print_overview(FILE *out)
{
    fputs("bench measures and verifies MPI collective I/O. Start it alone, or under srun or "
          "mpirun:\n\n"
          "  bench --config quick.yaml\n  srun -n 8 bench --config big2d.yaml\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s %.*s\n", commands[i]->name, (int)strcspn(commands[i]->summary, "\n"),
                commands[i]->summary);
    fputs("\n`bench COMMAND --help` explains one, and `bench --version` lists the libraries.\n"
          "The word `run` may be left out.\n\n",
          out);
}

static void print_version(void)
{
    printf("bench %s\n", install_version());
    stack_print_versions();
    for (const struct api *const *api = apis; *api; api++)
        if (!(*api)->ops)
            printf("  %-10s not in this build\n", (*api)->name);
}

static const struct command *find_command(const char *name, struct problem *problem)
{
    const char *names[COUNT_OF(commands) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names[i] = commands[i]->name;
    if (strstr(name, ".yaml") || strstr(name, ".yml")) {
        problem_set(problem, STATUS_ERROR, "'%s' is no command; did you mean --config %s?", name,
                    name);
        return NULL;
    }
    int index = choose("command", name, names, problem);
    return index < 0 ? NULL : commands[index];
}

static int dispatch(int argc, char **argv, struct arguments *arguments, struct problem *problem)
{
    bool named = argc > 1 && argv[1][0] != '-', help = argc == 1;
    const struct command *command = named ? find_command(argv[1], problem) : &command_run;
    if (command)
        arguments_parse(command, argc - 1 - named, argv + 1 + named, arguments, &help, problem);
    if (command && command->launches && !help && !problem->status) {
        keep_one_driver();
    } else if (!is_first_task()) {
        *problem = (struct problem){0}; /* the first task reports it */
        return EXIT_OK;
    }
    if (!command || problem->status)
        return EXIT_USAGE;
    if (!help) {
        secrets_mask_words(&(struct strings){argv, (size_t)argc}, &arguments->call);
        int code = command->run(arguments, problem);
        return run_signal() ? 128 + run_signal() : code;
    }
    FILE *out = argc == 1 ? stderr : stdout;
    if (!named)
        print_overview(out);
    if (argc > 1)
        command_print_help(command, out);
    return argc == 1 ? EXIT_USAGE : EXIT_OK;
}

/* Otherwise the next file that is opened takes the place of a closed stream, and gets its text. The
 * stand-in is read-only, so writing still fails. */
static void fill_closed_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

int main(int argc, char **argv)
{
    fill_closed_streams();
    if (argc > 1 && equal(argv[1], "internal"))
        return internal_main(argc - 2, argv + 2);
    struct arguments arguments = {0};
    struct problem problem = {0};
    int code = EXIT_OK;
    if (argc != 2 || !equal(argv[1], "--version"))
        code = dispatch(argc, argv, &arguments, &problem);
    else if (is_first_task())
        print_version();
    report_problem(&problem);
    arguments_free(&arguments);
    if ((fflush(stdout) != 0 || ferror(stdout)) && code == EXIT_OK && errno != EPIPE) {
        perror("bench: cannot write to standard output");
        return EXIT_FAILED;
    }
    return code;
}
