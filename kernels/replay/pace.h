/* The clock of a replay. Only the recorded calls are timed. Between them a rank pauses as the
 * program did, makes and checks values, and keeps the time that the program would by now have
 * reached.
 *
 * Cut pauses and the work on values make ranks drift from those times. So before a collective call
 * they may line up, off the clock, and then arrive as far apart as their program times are. */
#ifndef KERNELS_REPLAY_PACE_H
#define KERNELS_REPLAY_PACE_H

#include "kernels/replay/playhead.h"

struct replay_pace {
    struct playhead *playhead;
    int64_t program_ns;
    double mark_s;               /* when the latest call began or ended, by the harness's clock */
    int64_t pause_ns;            /* before the next one */
    int64_t library_ns, wait_ns; /* to be added to the next one's time */
    bool lines_up;

    /* A bit for each blocking collective call: whether ranks line up before it. */
    unsigned char *line_ups;
    size_t line_up_bytes;
    int64_t collective_calls;
    int64_t drift_ns; /* while planning */
};

/* Planning, for each call. `runs` is the number of pieces that it moves. Collective if the call is,
 * and then takes this rank's `order` and yields one that is later than every member's. */
int pace_plan(struct replay_pace *pace, int64_t runs, int64_t *order);

/* Around a pass. */
void pace_begin(struct replay_pace *pace);
void pace_end(struct replay_pace *pace);
/* For each call, before anything else. It deals with a meeting entirely. */
int pace_arrive(struct replay_pace *pace);
/* Around the call itself. Collective if that is. */
int pace_start_call(struct replay_pace *pace);
void pace_end_call(struct replay_pace *pace, enum stage stage);
void pace_free(struct replay_pace *pace);

#endif
