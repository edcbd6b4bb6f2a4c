/* The heavy probes of `bench explain`: they time every call on the data files, and sample the
 * stack in between. All but probe_report do nothing unless probe_start was called, and none but
 * probe_report is collective. */
#ifndef BENCH_RUN_WORKER_PROBE_H
#define BENCH_RUN_WORKER_PROBE_H

#include "kernels/dataset/context.h"

/* Around one pass. */
int probe_start(struct problem *problem);
void probe_stop(void);

void probe_stage_done(enum stage stage);
/* The time in between is left out. */
void probe_pause(void);
void probe_resume(void);

/* Combines what the ranks saw in the latest pass, and sends it to the driver. */
int probe_report(struct kernel_context *context);

#endif
