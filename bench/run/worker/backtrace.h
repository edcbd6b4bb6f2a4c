/* Where a rank was when a signal came. */
#ifndef BENCH_RUN_WORKER_BACKTRACE_H
#define BENCH_RUN_WORKER_BACKTRACE_H

#include "bench/case/protocol/profile.h"

#include <signal.h>

/* Loads the unwinder, which a signal handler could not do safely. */
void backtrace_prepare(void);
/* For an SA_SIGINFO handler, with its arguments: notes the interrupted stack. Returns the function
 * to blame, or NULL if the stack does not tell. */
const char *backtrace_take(const siginfo_t *info, void *context);
/* Whether that stack is in MPI's communication. */
bool backtrace_awaits_peers(void);
/* To standard error, if one was taken. */
void backtrace_print(int rank);

/* For such a handler too: stores up to `most` frames, the innermost first, and returns how many. */
int backtrace_capture(const siginfo_t *info, void *context, void **frames, int most);

/* What a rank with those frames was doing, outside a handler. For the library's own computing,
 * `*function` is the innermost that has a name, and otherwise NULL. Our own code counts as `own`.
 */
enum activity backtrace_activity(void *const *frames, int count, enum activity own,
                                 const char **function);

#endif
