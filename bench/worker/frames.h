/* Where a rank was when a signal came. */
#ifndef BENCH_WORKER_FRAMES_H
#define BENCH_WORKER_FRAMES_H

#include "bench/protocol/event.h"

/* Loads the unwinder, which a signal handler could not do safely. */
void frames_prepare(void);
/* For a signal handler: prints the stack, and adds " in FUNCTION" to the event's last value. */
void frames_report(int rank, struct outgoing *event);

#endif
