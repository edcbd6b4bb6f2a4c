#include "base/choice.h"
#include "base/memory.h"
#include "bench/commands/command.h"
#include "build_config.h"

extern const struct command command_compare, command_plan, command_plot, command_import;

static const struct command *const commands[] = {&command_compare, &command_plan, &command_plot,
                                                 &command_import};

int main(int argc, char **argv)
{
    struct problem problem = {0};
    const char *names[COUNT_OF(commands) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names[i] = commands[i]->name;
    int index = choose("command", argc > 1 ? argv[1] : "", names, &problem);
    struct arguments arguments = {0};
    bool help = false;
    if (index < 0 ||
        arguments_parse(commands[index], argc - 2, argv + 2, &arguments, &help, &problem))
        return report_problem(&problem, EXIT_USAGE);
    int code = EXIT_OK;
    if (help)
        command_print_help(commands[index], stdout);
    else
        code = commands[index]->run(&arguments);
    arguments_free(&arguments);
    return code;
}
