#include "bench/commands/command.h"

static int run(const struct arguments *arguments)
{
    fprintf(stderr, "bench: %s is not built yet\n", arguments->command->name);
    return EXIT_USAGE;
}

const struct command command_plot = {
    .name = "plot", .options = (const struct option_spec[]){{0}}, .run = run};
