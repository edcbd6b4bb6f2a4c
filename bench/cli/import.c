/* The options of `bench import`. */
#include "bench/tools/import/import.h"
#include "bench/cli/command.h"

#include <errno.h>
#include <string.h>

static int run(const struct arguments *arguments, struct problem *problem)
{
    char **operands = arguments->operands.items; /* a NULL follows the last */
    struct text yaml = {0};
    int code = EXIT_OK;
    bool all = option_given(arguments, "all");
    if (all && operands[1])
        problem_set(problem, STATUS_ERROR, "--all takes every variable: leave out '%.100s'",
                    operands[1]);
    else if (all)
        import_workload(operands[0], &yaml, problem);
    else
        import_config(operands[0], operands[1], &yaml, problem);
    if (problem->status != STATUS_OK) {
        code = problem->status == STATUS_SKIPPED ? EXIT_FAILED : EXIT_USAGE;
    } else if (fputs(text_string(&yaml), stdout) < 0 || fflush(stdout)) {
        problem_set(problem, STATUS_ERROR, "cannot write the config: %s", strerror(errno));
        code = EXIT_FAILED;
    }
    text_free(&yaml);
    return code;
}

static void more_help(FILE *out)
{
    fputs("\nWithout VARIABLE, the array of numbers with the most data is taken. Name one in a\n"
          "group as ocean/temp. FILE:VARIABLE works too. The file is only read.\n\n"
          "Examples:\n  bench import ocean.nc > ocean.yaml && bench --config ocean.yaml\n"
          "  bench import ocean.nc --all > all.yaml && bench --set workload=all.yaml\n",
          out);
}

const struct command command_import = {
    .name = "import",
    .usage = "FILE [VARIABLE | --all]",
    .summary = "Print a config that mirrors a variable of a netCDF or HDF5 file.",
    .options =
        (const struct option_spec[]){{"all", NULL, "print a workload of every variable", false},
                                     {0}},
    .least_operands = 1,
    .most_operands = 2,
    .more_help = more_help,
    .run = run,
};
