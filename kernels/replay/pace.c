#include "kernels/replay/pace.h"

#include "kernels/base/memory.h"

#include <sched.h>
#include <stdlib.h>

/* Rough costs of the work off the clock. They only decide how often ranks line up. */
enum { BYTES_A_NS = 2, NS_A_RUN = 20, NS_A_NEW_TYPE = 2000 };
/* Ranks line up when their drifts differ by the first, or one reaches the second. */
enum { UNEVEN_DRIFT_NS = 20000, LONG_DRIFT_NS = 500000 };
/* Ranks that wake from a sync often share a core for some ticks. The program sits that out in its
 * own meetings, off the clock, and with fewer of them the next call would. A solver's thousands
 * would only make the replay long. */
enum { MOST_MEETINGS_IN_A_ROW = 32 };

static int64_t idle_ns(const struct recorded_call *call)
{
    return call->pause_ns + call->library_ns;
}

static int64_t cut_short(const struct replay_pace *pace, int64_t pause_ns)
{
    return size_min(pause_ns, pace->playhead->index->totals.longest_pause_ns);
}

/* These come after all that any member has done before. */
static bool is_turning_point(const struct recorded_call *call)
{
    return call->op == OP_MPI_OPEN || call->op == OP_MPI_CLOSE || call_resizes(call);
}

static int64_t drift_of(const struct replay_pace *pace, int64_t runs)
{
    const struct call_reader *reader = &pace->playhead->reader;
    int64_t pause = cut_short(pace, idle_ns(&reader->call));
    int64_t work = reader->bytes / BYTES_A_NS + runs * NS_A_RUN +
                   (reader->call.flags & TRAIT_FRESH_TYPE ? NS_A_NEW_TYPE : 0);
    /* Values are made during the pause, but checked after the call. */
    return idle_ns(&reader->call) - pause +
           (call_writes(&reader->call) ? size_max(work - pause, 0) : work);
}

int pace_plan(struct replay_pace *pace, int64_t runs, int64_t *order)
{
    struct playhead *playhead = pace->playhead;
    const struct recorded_call *call = &playhead->reader.call;
    if (call->op == OP_MEET) {
        pace->drift_ns = call->group == GROUP_WORLD && call->count ? 0 : pace->drift_ns;
        return playhead_meet(playhead, 1, order, &(int64_t){0});
    }
    int64_t drift = size_min(drift_of(pace, runs), LONG_DRIFT_NS);
    pace->drift_ns += drift;
    if (!playhead_blocks(playhead))
        return 0;
    int64_t most[] = {pace->drift_ns, -pace->drift_ns, *order};
    MPI_TRY(&playhead->context->problem, MPI_Allreduce(MPI_IN_PLACE, most, COUNT_OF(most),
                                                       MPI_INT64_T, MPI_MAX, playhead->comm));
    int bit = (int)(pace->collective_calls++ % 8);
    if (bit == 0)
        (void)APPEND(pace->line_ups, pace->line_up_bytes);
    if (is_turning_point(call))
        *order = most[2] + 1;
    if (is_turning_point(call) || most[0] >= LONG_DRIFT_NS ||
        most[0] + most[1] >= UNEVEN_DRIFT_NS) {
        pace->line_ups[pace->line_up_bytes - 1] |= (unsigned char)(1 << bit);
        pace->drift_ns = call_writes(call) || !call_moves_data(call) ? 0 : drift;
    }
    return 0;
}

void pace_begin(struct replay_pace *pace)
{
    struct kernel_context *context = pace->playhead->context;
    context->stage_done(context, STAGE_OPEN);
    pace->mark_s = context->clock_off(context);
    pace->program_ns = pace->collective_calls = pace->library_ns = pace->wait_ns = 0;
}

static void carry(struct replay_pace *pace, enum stage stage)
{
    struct kernel_context *context = pace->playhead->context;
    context->carry(context, stage, (double)pace->library_ns / 1e9, (double)pace->wait_ns / 1e9);
    pace->library_ns = pace->wait_ns = 0;
}

void pace_end(struct replay_pace *pace)
{
    carry(pace, STAGE_CLOSE);
    pace->playhead->context->clock_on(pace->playhead->context, 1);
}

/* A program that computes keeps its core awake, and a sleep would not. */
static void stay_busy(const struct replay_pace *pace, int64_t pause_ns)
{
    const struct kernel_context *context = pace->playhead->context;
    while (context->elapsed(context) < pace->mark_s + (double)pause_ns / 1e9)
        sched_yield();
}

/* Waiting inside HDF5 or netCDF is time in I/O, and so is what the last to come spent there. */
static int meet(struct replay_pace *pace)
{
    struct playhead *playhead = pace->playhead;
    const struct recorded_call *call = &playhead->reader.call;
    int64_t arrival = pace->program_ns, own_ns = call->own_ns;
    stay_busy(pace, pace->pause_ns);
    if (playhead_meet(playhead, MOST_MEETINGS_IN_A_ROW, &pace->program_ns, &own_ns))
        return -1;
    if (call->flags & TRAIT_IN_LIBRARY) {
        pace->wait_ns += pace->program_ns - arrival;
        pace->library_ns += own_ns;
        pace->program_ns += own_ns;
    }
    pace->mark_s = playhead->context->elapsed(playhead->context);
    return 0;
}

int pace_arrive(struct replay_pace *pace)
{
    const struct recorded_call *call = &pace->playhead->reader.call;
    pace->program_ns += idle_ns(call);
    pace->library_ns += call->library_ns;
    pace->pause_ns = cut_short(pace, idle_ns(call));
    if (call->op == OP_MEET)
        return meet(pace);
    pace->lines_up = false;
    if (playhead_blocks(pace->playhead)) {
        size_t at = (size_t)pace->collective_calls++;
        pace->lines_up = at / 8 < pace->line_up_bytes && pace->line_ups[at / 8] >> at % 8 & 1;
    }
    return 0;
}

/* A lag too long to be sat out still counts for those who would have waited for it. */
static int line_up(struct replay_pace *pace)
{
    struct kernel_context *context = pace->playhead->context;
    int64_t most[] = {pace->program_ns, -pace->program_ns};
    MPI_TRY(&context->problem, MPI_Allreduce(MPI_IN_PLACE, most, COUNT_OF(most), MPI_INT64_T,
                                             MPI_MAX, pace->playhead->comm));
    int64_t lag = pace->program_ns + most[1], longest = most[0] + most[1];
    int64_t left_out = longest - cut_short(pace, longest) - (lag - cut_short(pace, lag));
    pace->wait_ns += left_out;
    pace->program_ns += left_out;
    pace->mark_s = context->elapsed(context);
    stay_busy(pace, cut_short(pace, lag));
    return 0;
}

int pace_start_call(struct replay_pace *pace)
{
    const struct playhead *playhead = pace->playhead;
    struct kernel_context *context = playhead->context;
    stay_busy(pace, pace->pause_ns);
    if (pace->lines_up && line_up(pace))
        return -1;
    pace->mark_s =
        context->clock_on(context, (double)playhead->reader.calls /
                                       (double)playhead->index->ranks[context->rank].calls);
    return 0;
}

void pace_end_call(struct replay_pace *pace, enum stage stage)
{
    const struct playhead *playhead = pace->playhead;
    struct kernel_context *context = playhead->context;
    double began_s = pace->mark_s;
    context->stage_done(context, stage);
    pace->mark_s = context->clock_off(context);
    pace->program_ns += (int64_t)((pace->mark_s - began_s) * 1e9);
    carry(pace, stage);
}

void pace_free(struct replay_pace *pace)
{
    free(pace->line_ups);
}
