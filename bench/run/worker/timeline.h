/* How far a stonewalled pass had come at each time, for series.csv. */
#ifndef BENCH_RUN_WORKER_TIMELINE_H
#define BENCH_RUN_WORKER_TIMELINE_H

#include "kernels/dataset/context.h"

enum { TIMELINE_MARKS = 512 };

struct mark {
    double seconds, bytes;
};

/* One rank's. Of many records it keeps every second, then every fourth, and so on. Starts zeroed.
 */
struct timeline {
    struct mark marks[TIMELINE_MARKS + 1]; /* the latest is at `count` */
    int count, halvings;
    int64_t noted;
    double bytes;
};

/* At this time, the earlier records are done, and one of `bytes` starts. */
void timeline_note(struct timeline *timeline, double seconds, int64_t bytes);
/* Collective. Sends the sum of all ranks at even steps, and a last row for the end of the pass,
 * which on this rank came at `end_s`. */
int timeline_send(const struct timeline *timeline, double end_s, struct kernel_context *context);

#endif
