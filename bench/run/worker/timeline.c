#include "bench/run/worker/timeline.h"

#include "bench/case/protocol/event.h"

#include <math.h>

enum { MOST_STEPS = 60 };

void timeline_note(struct timeline *timeline, double seconds, int64_t bytes)
{
    struct mark now = {seconds, timeline->bytes};
    if (timeline->count == TIMELINE_MARKS) {
        for (size_t i = 0; i < TIMELINE_MARKS / 2; i++)
            timeline->marks[i] = timeline->marks[2 * i];
        timeline->count /= 2;
        timeline->halvings++;
    }
    if (timeline->noted++ % (INT64_C(1) << timeline->halvings) == 0)
        timeline->marks[timeline->count++] = now;
    timeline->marks[timeline->count] = now;
    timeline->bytes += (double)bytes;
}

/* Between two marks, the bytes are taken to move evenly. */
static double bytes_at(const struct timeline *timeline, double seconds)
{
    struct mark before = {0, 0};
    for (int i = 0; i <= timeline->count; i++) {
        struct mark after = timeline->marks[i];
        if (after.seconds > seconds)
            return before.bytes + (after.bytes - before.bytes) * (seconds - before.seconds) /
                                      (after.seconds - before.seconds);
        before = after;
    }
    return before.bytes;
}

static void send_row(double seconds, double bytes)
{
    struct metric_row row = metric_row_empty();
    row.number[METRIC_ELAPSED_S] = seconds;
    row.number[METRIC_MOVED_BYTES] = bytes;
    event_send_metrics("series", &row);
}

int timeline_send(const struct timeline *timeline, double end_s, struct kernel_context *context)
{
    enum { MOVED_S, END_S, RECORDS, MAXIMA };
    double most[MAXIMA] = {timeline->marks[timeline->count].seconds, end_s,
                           (double)timeline->noted - 1};
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, most, MAXIMA, MPI_DOUBLE, MPI_MAX, context->comm));
    int steps = (int)fmax(fmin(most[RECORDS], MOST_STEPS), 1);
    double bytes[MOST_STEPS];
    for (int i = 0; i < steps; i++)
        bytes[i] =
            i + 1 < steps ? bytes_at(timeline, most[MOVED_S] * (i + 1) / steps) : timeline->bytes;
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, bytes, steps, MPI_DOUBLE, MPI_SUM, context->comm));
    /* Ranks that read halos overlap, and a pass counts each byte once. */
    double counted = (double)context->pass_bytes / fmax(bytes[steps - 1], 1);
    for (int i = 0; i < steps; i++)
        send_row(most[MOVED_S] * (i + 1) / steps, bytes[i] * counted);
    send_row(most[END_S], (double)context->pass_bytes);
    return 0;
}
