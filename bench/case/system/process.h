/* Child processes and their variables. No shell is involved. */
#ifndef BENCH_CASE_SYSTEM_PROCESS_H
#define BENCH_CASE_SYSTEM_PROCESS_H

#include "kernels/base/text.h"

#include <sys/types.h>

enum exit_code {
    EXIT_OK = 0,
    EXIT_FAILED = 1, /* a case failed, a gate tripped or nothing could run */
    EXIT_USAGE = 2,  /* a wrong call or config, before anything is launched */
};

struct process {
    pid_t pid;
    int input;  /* its standard input; does not block */
    int output; /* its standard output and error */
    bool ended;
    int status; /* as a shell gives it: 128 + n after signal n */
};

/* `environment` may be NULL for our own. The child has its own process group, so that Ctrl-C is
 * ours to handle, and gets SIGTERM if we die. It gets hidden secrets in plain. */
int process_start(const struct strings *argv, const struct strings *environment,
                  struct process *process, struct problem *problem);
bool process_has_ended(struct process *process);
/* Waits up to `seconds` for output, and appends it. False once there can be no more. */
bool process_read(struct process *process, double seconds, struct text *output);
/* SIGTERM if it still runs, and SIGKILL after some seconds; then closes the pipes. */
void process_end(struct process *process, struct text *output);

/* Whether a process of this node that has `word` among its arguments is stopped, as by SIGSTOP. */
bool process_any_stopped(const char *word);

/* Runs a command to its end. Fails unless it exits with 0 within `seconds`. */
int process_capture(const struct strings *argv, const struct strings *environment, double seconds,
                    struct text *output, struct problem *problem);
/* The same for a helper whose failure needs no message. The words end with NULL. */
bool process_ask(struct text *output, const char *program, ...) __attribute__((sentinel));

/* These take lists of NAME=value. Puts one in, in place of any of the same name. */
void variable_put(struct strings *variables, const char *entry);
/* The value in the list, or else in our own environment, or NULL. `name` may end in =value. */
const char *variable_value(const struct strings *variables, const char *name);
/* The number in one of our own variables. */
long long variable_number(const char *name, long long otherwise);

#endif
