#include "kernels/replay/planning.h"

#include "kernels/replay/values.h"

struct planner {
    struct playhead *playhead;
    struct expected *expected;
    struct deed deed; /* the latest call's */
    int64_t runs;
};

static void add_run(void *argument, int64_t at, int64_t bytes)
{
    struct planner *planner = argument;
    expected_add_run(planner->expected, &planner->deed, at, bytes);
    planner->runs++;
}

static void count_run(void *argument, int64_t at, int64_t bytes)
{
    (void)at;
    (void)bytes;
    ((struct planner *)argument)->runs++;
}

static void add_deed(const struct planner *planner, enum deed_kind kind, int64_t argument)
{
    struct deed deed = planner->deed;
    deed.kind = kind;
    deed.argument = argument;
    expected_add(planner->expected, &deed);
}

/* All members know what a collective call does, and one of them says it. */
static int speaks_for_group(const struct playhead *playhead, bool *speaks)
{
    int member = 0;
    if (playhead->comm != MPI_COMM_NULL)
        MPI_TRY(&playhead->context->problem, MPI_Comm_rank(playhead->comm, &member));
    *speaks = member == 0;
    return 0;
}

static void plan_transfer(struct planner *planner)
{
    const struct playhead *playhead = planner->playhead;
    const struct call_reader *reader = &playhead->reader;
    bool stored = call_writes(&reader->call) && playhead->placed;
    planner->deed.stamp = playhead->stamp;
    call_reader_walk(reader, 0, call_reader_moved(reader), stored ? add_run : count_run, planner);
    if (!reader->memory->dense)
        typemap_walk(reader->memory, 0, 0, reader->bytes, count_run, planner);
    if (reader->handle->external32)
        expected_give_up(planner->expected, playhead->file);
}

static void plan_loose_writes(struct planner *planner, const struct loose_writes *loose)
{
    planner->deed.stamp = STAMP_LOOSE;
    if (loose->lost)
        expected_give_up(planner->expected, planner->playhead->file);
    else
        typemap_walk(loose->filetype, loose->displacement, loose->position, loose->bytes, add_run,
                     planner);
}

static void plan_change(const struct planner *planner)
{
    const struct playhead *playhead = planner->playhead;
    const struct recorded_call *call = &playhead->reader.call;
    bool extends = call->op == OP_MPI_PREALLOCATE || call->op == OP_POSIX_ALLOCATE;
    if (call->outcome == OUTCOME_FAILED) {
        /* It may work this time, but the calls after it did not count on that. */
        if (call_resizes(call) || call->op == OP_MPI_SET_VIEW)
            expected_give_up(planner->expected, playhead->file);
    } else if (call_opens(call)) {
        if (call->flags & OPEN_CREATES)
            add_deed(planner, DEED_CREATE, 0);
        if (call->flags & OPEN_TRUNCATES && call->offset != FOUND_ABSENT)
            add_deed(planner, DEED_TRUNCATE, 0);
    } else if (call_resizes(call)) {
        add_deed(planner, extends ? DEED_EXTEND : DEED_TRUNCATE, call->offset + call->count);
    } else if (call_reader_removes(&playhead->reader)) {
        add_deed(planner, DEED_REMOVE, playhead_discards(playhead));
    } else if (call->op == OP_POSIX_RENAME) {
        add_deed(planner, DEED_RENAME, (int64_t)playhead->target);
    }
}

static int plan_call(struct planner *planner, struct replay_pace *pace)
{
    struct playhead *playhead = planner->playhead;
    const struct recorded_call *call = &playhead->reader.call;
    struct loose_writes loose;
    bool speaks;
    planner->runs = 0;
    planner->deed.call = (int32_t)playhead->reader.calls;
    planner->deed.file = (int32_t)playhead->file;
    if (call->op == OP_MEET)
        return pace_plan(pace, 0, &planner->deed.order);
    if (playhead_place(playhead, &loose) || speaks_for_group(playhead, &speaks))
        return -1;
    if (speaks && loose.bytes)
        plan_loose_writes(planner, &loose);
    if (call_moves_data(call))
        plan_transfer(planner);
    if (pace_plan(pace, planner->runs, &planner->deed.order))
        return -1;
    if (speaks)
        plan_change(planner);
    /* The members meet again after it. */
    planner->deed.order += call_resizes(call) && playhead->comm != MPI_COMM_NULL;
    return 0;
}

int plan_replay(struct playhead *playhead, struct replay_pace *pace, struct expected *expected)
{
    struct planner planner = {playhead, expected, .deed.rank = playhead->context->rank};
    const struct recorded_handle *handles;
    int got = playhead_rewind(playhead);
    while (got >= 0 && (got = playhead_next(playhead)) > 0) {
        got = plan_call(&planner, pace);
        playhead->context->progress();
    }
    if (got < 0)
        return -1;
    /* Writes at the shared pointer are placed by the close at the latest. */
    handles = playhead->reader.handles;
    for (size_t i = 0, file; i < CALLS_HANDLES; i++)
        if (handles[i].open && map_find(&playhead->index->numbers, handles[i].path, &file) &&
            playhead->index->files[file].uses & USE_SHARED_POINTER)
            expected_give_up(expected, file);
    return expected_settle(expected);
}
