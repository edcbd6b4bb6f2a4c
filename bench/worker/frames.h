/* Where a rank was when a signal came. */
#ifndef BENCH_WORKER_FRAMES_H
#define BENCH_WORKER_FRAMES_H

#include "bench/protocol/event.h"

#include <signal.h>

/* Loads the unwinder, which a signal handler could not do safely. */
void frames_prepare(void);
/* For an SA_SIGINFO handler, with its arguments: prints the interrupted stack, and adds
 * " in FUNCTION" to the event's last value if the stack shows one. */
void frames_report(int rank, const siginfo_t *info, void *context, struct outgoing *event);

#endif
