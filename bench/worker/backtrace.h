/* Where a rank was when a signal came. */
#ifndef BENCH_WORKER_BACKTRACE_H
#define BENCH_WORKER_BACKTRACE_H

#include <signal.h>

/* Loads the unwinder, which a signal handler could not do safely. */
void backtrace_prepare(void);
/* For an SA_SIGINFO handler, with its arguments: notes the interrupted stack. Returns the function
 * to blame, or NULL if the stack does not tell. */
const char *backtrace_take(const siginfo_t *info, void *context);
/* To standard error, if one was taken. */
void backtrace_print(int rank);

#endif
