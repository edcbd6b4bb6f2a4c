/* The launcher's command for one launch. */
#ifndef BENCH_RUN_LAUNCH_COMMAND_LINE_H
#define BENCH_RUN_LAUNCH_COMMAND_LINE_H

#include "bench/case/config/config.h"
#include "bench/run/launch/allocation.h"

struct launch_request {
    const struct allocation *allocation;
    const struct settings *settings;
    const struct placement *placement;
    const struct strings *variables; /* for the workers, beyond the inherited ones */
    const struct strings *words;     /* the arguments of the workers' `bench internal` */
    const char *host_file;           /* written when srun needs one */
    const char *run_id;
};

struct command_line {
    struct strings argv, environment;
};

int command_line_make(const struct launch_request *request, struct command_line *line,
                      struct problem *problem);
void command_line_free(struct command_line *line);

#endif
