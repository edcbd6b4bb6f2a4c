#include "bench/cli/gates.h"

#include "bench/case/table/table.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int option_share(const struct arguments *arguments, const char *name, double *share,
                 struct problem *problem)
{
    const char *text = option_value(arguments, name);
    return text && parse_fraction(text, share, problem) ? option_blame(name, problem) : 0;
}

/* The XML would destroy a config, a run's results or a source, under whatever name it reaches them.
 */
static int check_junit(const char *path, struct problem *problem)
{
    static const char *const inputs[] = {".yaml", ".yml", ".csv", ".sh", ".nc", ".h5"};
    char real[PATH_MAX];
    const char *ending = path && realpath(path, real) ? strrchr(real, '.') : NULL;
    for (size_t i = 0; ending && i < COUNT_OF(inputs); i++)
        if (strcasecmp(ending, inputs[i]) == 0)
            return FAIL(problem, "--junit names a file to write, and would destroy %s", real);
    return 0;
}

int gates_parse(const struct arguments *arguments, struct gates *gates, struct problem *problem)
{
    *gates = (struct gates){.unclear = option_given(arguments, "fail-unclear"),
                            .junit = option_value(arguments, "junit")};
    const char *floor = option_value(arguments, "fail-below");
    double bytes_a_second = 0;
    if (check_junit(gates->junit, problem))
        return -1;
    if (floor && parse_rate(floor, &bytes_a_second, problem))
        return option_blame("fail-below", problem);
    gates->floor_mib_s = bytes_a_second / MIB;
    return option_share(arguments, "fail-slower", &gates->slower, problem);
}

int gates_check_run(const struct gates *gates, const struct results *run, struct problem *problem)
{
    if (!gates_given(gates) || !run->lost_cases)
        return 0;
    return FAIL(problem,
                "a gate cannot judge %s while its summary.csv lacks cases. To judge only "
                "some cases, restore the file and use --where",
                run->folder);
}

int gates_finish(const struct arguments *arguments, const struct gates *gates,
                 const struct checks *checks, FILE *prose, struct problem *problem)
{
    if (gates_given(gates))
        print_wrapped(prose, "%s", gate_sentence(gates, checks));
    const char *suite = intern_format("bench.%s", arguments->command->name);
    if (gates->junit && checks_write_junit(gates, checks, suite, problem))
        return EXIT_USAGE;
    return gate_trips(gates, checks) ? EXIT_FAILED : EXIT_OK;
}
