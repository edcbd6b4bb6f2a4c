/* Runs the user's command with the recorder preloaded, and otherwise as a shell would. */
#ifndef BENCH_TOOLS_RECORD_PROGRAM_H
#define BENCH_TOOLS_RECORD_PROGRAM_H

#include "kernels/base/text.h"

/* Fails if the recorder is missing, or cannot be preloaded from where it lies. */
int program_check_recorder(struct problem *problem);

/* Makes the words and the environment that start `command` under the recorder, which writes in
 * `folder`: an absolute path that all nodes see. `environment` comes in as the command's whole
 * environment. The recorder's variables reach every rank, and so do those named in `forwarded`,
 * which may be NULL. */
int program_prepare(const struct strings *command, const char *folder,
                    const struct strings *forwarded, struct strings *words,
                    struct strings *environment, struct problem *problem);

/* Runs it with our own environment, terminal and output, and passes our signals on. `status` is as
 * a shell gives it, also when this fails. */
int program_run(const struct strings *command, const char *folder, int *status,
                struct problem *problem);

/* The first word of the command that names a statically linked program, or NULL. */
const char *program_find_static(const struct strings *command);

#endif
