/* Child processes. No shell is involved. */
#ifndef BENCH_SYSTEM_PROCESS_H
#define BENCH_SYSTEM_PROCESS_H

#include "kernels/base/text.h"

#include <sys/types.h>

struct process {
    pid_t pid;
    int input;  /* its standard input; does not block */
    int output; /* its standard output and error */
    bool ended;
    int status; /* as a shell gives it: 128 + n after signal n */
};

/* `environment` may be NULL for our own. The child has its own process group, so that Ctrl-C is
 * ours to handle, and gets SIGTERM if we die. */
int process_start(const struct strings *argv, const struct strings *environment,
                  struct process *process, struct problem *problem);
bool process_has_ended(struct process *process);
/* Waits up to `seconds` for output, and appends it. False once there can be no more. */
bool process_read(struct process *process, double seconds, struct text *output);
/* SIGTERM if it still runs, and SIGKILL after some seconds; then closes the pipes. */
void process_end(struct process *process, struct text *output);

/* Runs a command to its end. Fails unless it exits with 0 within `seconds`. */
int process_capture(const struct strings *argv, const struct strings *environment, double seconds,
                    struct text *output, struct problem *problem);
/* The same for a helper whose failure needs no message. The words end with NULL. */
bool process_ask(struct text *output, const char *program, ...) __attribute__((sentinel));

#endif
