#include "bench/cli/command.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/table/table.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <getopt.h>
#include <string.h>

enum { OPERAND = 1, FIRST_OPTION = 256 };

static int reject_option(const struct command *command, const char *word, struct problem *problem)
{
    struct strings names = {0};
    for (const struct option_spec *option = command->options; option->name; option++)
        strings_printf(&names, "--%s", option->name);
    strings_add(&names, "--help");
    const char *name = intern_format("%.*s", (int)strcspn(word, "="), word);
    if (choose("option", name, (const char *const *)names.items, problem) >= 0)
        problem_set(problem, STATUS_ERROR, "'%s' is not how %s is written: see bench %s --help",
                    word, name, command->name);
    strings_free(&names);
    return -1;
}

static int store_option(struct arguments *arguments, int index, const char *value,
                        struct problem *problem)
{
    const struct option_spec *option = &arguments->command->options[index];
    if (option->value && !option->repeats && arguments->given[index].count)
        return FAIL(problem, "--%s is given twice", option->name);
    if (value && !*value)
        return FAIL(problem, "--%s needs a value: %s", option->name, option->value);
    strings_add(&arguments->given[index], value ? value : "");
    return 0;
}

/* These mean the same in every command that has them. */
static int check_formats(const struct arguments *arguments, struct problem *problem)
{
    struct strings given = {0};
    for (const char *const *name = LIST("--csv", "--json", "--shell"); *name; name++)
        if (option_given(arguments, *name + 2))
            strings_add(&given, *name);
    size_t count = given.count;
    const char *names = join_words(&given, "and", count);
    return count > 1 ? FAIL(problem, "give only one of %s", names) : 0;
}

static int check_operands(const struct arguments *arguments, struct problem *problem)
{
    const struct command *command = arguments->command;
    if (arguments->operands.count > command->most_operands)
        return FAIL(problem, "unexpected argument '%s'. Usage: bench %s %s",
                    arguments->operands.items[command->most_operands], command->name,
                    command->usage);
    if (arguments->operands.count < command->least_operands)
        return FAIL(problem, "an argument is missing. Usage: bench %s %s", command->name,
                    command->usage);
    return 0;
}

int arguments_parse(const struct command *command, int count, char **words,
                    struct arguments *arguments, bool *help, struct problem *problem)
{
    struct option table[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; command->options[i].name; i++)
        table[i + 1] = (struct option){command->options[i].name,
                                       command->options[i].value ? required_argument : no_argument,
                                       NULL, FIRST_OPTION + i};
    arguments->command = command;
    /* getopt skips the word before the first, which is the program's or the command's name. */
    char **argv = words - 1;
    optind = 0;
    for (int at = 1, code; (code = getopt_long(count + 1, argv, "-:h", table, NULL)) != -1;
         at = optind) {
        if (code == 'h') {
            *help = true;
            return 0;
        }
        if (code == ':')
            return FAIL(problem, "%s needs a value", argv[at]);
        if (code == '?')
            return reject_option(command, argv[at], problem);
        if (code == OPERAND)
            strings_add(&arguments->operands, optarg);
        else if (store_option(arguments, code - FIRST_OPTION, optarg, problem))
            return -1;
    }
    for (; optind <= count; optind++)
        strings_add(&arguments->operands, argv[optind]);
    return check_operands(arguments, problem) ? -1 : check_formats(arguments, problem);
}

void arguments_free(struct arguments *arguments)
{
    strings_free(&arguments->operands);
    strings_free(&arguments->call);
    for (size_t i = 0; i < MAX_OPTIONS; i++)
        strings_free(&arguments->given[i]);
}

void command_print_help(const struct command *command, FILE *out)
{
    fprintf(out, "Usage: bench %s %s\n\n%s\n\nOptions:\n", command->name, command->usage,
            command->summary);
    for (const struct option_spec *option = command->options; option->name; option++)
        fprintf(out, "  %-24s %s\n",
                intern_format("--%s %s", option->name, option->value ? option->value : ""),
                option->help);
    fprintf(out, "  %-24s %s\n", "--help", "show this text");
    if (command->more_help)
        command->more_help(out);
}

const struct strings *option_values(const struct arguments *arguments, const char *name)
{
    static const struct strings none;
    for (size_t i = 0; arguments->command->options[i].name; i++)
        if (equal(arguments->command->options[i].name, name))
            return &arguments->given[i];
    return &none;
}

const char *option_value(const struct arguments *arguments, const char *name)
{
    const struct strings *values = option_values(arguments, name);
    return values->count ? values->items[0] : NULL;
}

bool option_given(const struct arguments *arguments, const char *name)
{
    return option_values(arguments, name)->count > 0;
}

int option_blame(const char *name, struct problem *problem)
{
    problem_prefix(problem, "--%s: ", name);
    return -1;
}

void report_problem(const struct problem *problem)
{
    if (problem->status)
        fprintf(stderr, "bench: %s\n", problem->text);
}

int check_launcher_comes_after(const struct arguments *arguments, struct problem *problem)
{
    const char *const counts[] = {mpi_flavour->size_variable, "SLURM_STEP_NUM_TASKS"};
    const char *name = arguments->command->name;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (variable_number(counts[i], 1) > 1)
            return FAIL(problem,
                        "the launcher goes after %s: bench %s --output DIR -- srun -n 8 ./program",
                        name, name);
    return 0;
}
