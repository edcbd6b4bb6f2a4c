#include "bench/tools/try/try.h"
#include "bench/case/config/config.h"
#include "bench/case/mpi/flavour.h"
#include "bench/case/table/table.h"
#include "bench/cli/command.h"
#include "bench/run/driver/run.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_VARIANTS = 1000 };

static const struct option_spec options[] = {
    {"settings", "FILE", "try what this script exports, such as a settings.sh; may be repeated",
     true},
    {"set", "KEY=VALUE", "try these values: io=ompio,romio; or set rounds, budget or timeout",
     true},
    {"prepare", "COMMAND", "a shell command that resets the program's files before each run",
     false},
    {"output", "DIR", "the run's folder; results/try-TIME unless given", false},
    {0},
};

static const char *key_of(const char *word)
{
    word += strspn(word, " ");
    return intern_format("%.*s", (int)strcspn(word, "=. "), word);
}

static int check_words(const struct strings *words, bool *counts_rounds, struct problem *problem)
{
    static const char *const unused[] = {"targets", "repetitions", "warmup",      "verify",
                                         "seed",    "isolate",     "pass_budget", NULL};
    for (size_t i = 0; i < words->count; i++) {
        const char *key = key_of(words->items[i]);
        int id = param_find(key);
        if (id >= 0 && try_obstacle(id))
            return FAIL(problem, "%s cannot be tried on a program: %s", key, try_obstacle(id));
        if (starts_with_any(key, unused))
            return FAIL(problem, "%s is a setting of bench's own kernels, and not of a program",
                        key);
        *counts_rounds |= starts_with_any(key, LIST("rounds", "precision", "stop_when_clear"));
    }
    return 0;
}

/* Every combination of the values. The caller frees the variants. */
static int multiply_out(const struct block *block, struct variant **variants, size_t *count,
                        struct problem *problem)
{
    *count = block->count > 0;
    for (size_t i = 0; i < block->count; i++)
        *count *= block->axes[i].count;
    if (*count > MOST_VARIANTS)
        return FAIL(problem, "that is %zu settings to try, and the limit is %d", *count,
                    MOST_VARIANTS);
    *variants = xcalloc(*count, sizeof **variants);
    for (size_t i = 0; i < *count; i++)
        for (size_t axis = block->count, rest = i; axis-- > 0; rest /= block->axes[axis].count)
            (*variants)[i].given[block->axes[axis].id] =
                block->axes[axis].values[rest % block->axes[axis].count].text;
    return 0;
}

static int run_try(const struct arguments *arguments, struct problem *problem)
{
    struct config config = {0};
    struct variant *variants = NULL;
    const struct strings *words = option_values(arguments, "set");
    struct try_request request = {&arguments->operands,
                                  &arguments->call,
                                  option_value(arguments, "prepare"),
                                  option_value(arguments, "output"),
                                  &config.settings,
                                  .scripts = option_values(arguments, "settings")};
    enum exit_code code = EXIT_USAGE;
    bool counts_rounds = false;
    if (!check_launcher_comes_after(arguments, problem) &&
        !check_words(words, &counts_rounds, problem) && !config_load(NULL, words, &config, problem))
        multiply_out(config.matrix.items, &variants, &request.variant_count, problem);
    /* A long program is spared the rounds that would tell nothing new. */
    config.settings.stop_when_clear |= !counts_rounds;
    request.variants = variants;
    if (!request.variant_count && !request.scripts->count)
        problem_set(problem, STATUS_ERROR,
                    "nothing to try: give --settings FILE, or values such as --set io=ompio,romio");
    if (!problem->status)
        code = try_program(&request, &(struct try_outcome){0}, problem);
    free(variants);
    config_free(&config);
    return (int)code;
}

static void more_help(FILE *out)
{
    fputs(
        "\nThe command runs under each setting and under its own, in alternating rounds, and the\n"
        "files that it writes are compared. The last run is under its own settings. --set takes\n"
        "io, fcoll, pml, btl, hints, mca and env. All nodes must see DIR.\n\n"
        "Examples:\n  bench try --settings tuned/settings.sh -- srun ./model\n"
        "  bench try --set io=ompio,romio --prepare 'rm -f out/*' -- srun ./model\n",
        out);
}

const struct command command_try = {
    .name = "try",
    .usage = "[OPTION...] -- COMMAND...",
    .summary = "Run your own program under other settings: is it faster, and its output the same?",
    .options = options,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .more_help = more_help,
    .run = run_try,
};
