/* Runs the user's command with the recorder preloaded, and otherwise as a shell would. */
#ifndef BENCH_TOOLS_RECORD_PROGRAM_H
#define BENCH_TOOLS_RECORD_PROGRAM_H

#include "kernels/base/text.h"

/* Fails if the recorder is missing, or cannot be preloaded from where it lies. */
int program_check_recorder(struct problem *problem);

/* `notes` is an absolute path. `status` is as a shell gives it, also when this fails. */
int program_run(const struct strings *command, const char *notes, int *status,
                struct problem *problem);

/* The first word of the command that names a statically linked program, or NULL. */
const char *program_find_static(const struct strings *command);

#endif
