/* Follows memory and handles over the iterations of a case. All its own memory is taken before the
 * first reading, and readings are taken between passes that are not samples, or between samples. */
#ifndef BENCH_WORKER_WATCH_H
#define BENCH_WORKER_WATCH_H

#include "bench/worker/growth.h"
#include "bench/worker/worker.h"

enum { WATCH_STOPS = 100 };

struct watch {
    struct trial *trial;
    struct reading *readings; /* this rank's */
    size_t count, watched;
    struct reading *latest, *first; /* every rank's, on rank 0 */
};

/* `samples` is how many readings may follow those of the watched sample. */
void watch_create(struct watch *watch, struct trial *trial, int samples);
/* Collective. Takes a reading after `passes` more passes, and sends it to the driver. */
int watch_record(struct watch *watch, int64_t passes, double seconds);
/* Collective. On rank 0, describes the worst rank's leak, if any, and warns of a slowdown. */
int watch_judge(struct watch *watch, struct problem *leak, double *growth_bytes);
void watch_free(struct watch *watch);

#endif
