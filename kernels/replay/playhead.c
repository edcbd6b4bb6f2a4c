#include "kernels/replay/playhead.h"

#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "kernels/replay/values.h"

#include <stdlib.h>
#include <string.h>

/* Bytes in a view. It is unknown after reads, which may have met the end of the file. */
struct shared_pointer {
    int64_t position;
    bool unknown;
    int64_t written, read; /* by this rank alone, since the last collective call */
    struct typemap *filetype;
    int64_t displacement;
};

struct playhead_state {
    MPI_Comm comms[CALLS_GROUPS];
    struct typemap *earlier_filetype;

    struct way {
        int64_t meetings[CALLS_GROUPS];
        size_t files[CALLS_HANDLES];
        struct shared_pointer pointers[CALLS_HANDLES];
    } way;
    struct rewriting {
        int64_t past, count;
    } * rewritings; /* by file */
};

void playhead_create(struct playhead *playhead, struct kernel_context *context,
                     const struct replay_index *index)
{
    struct playhead_state *state = xcalloc(1, sizeof *state);
    *playhead = (struct playhead){.context = context, .index = index, .state = state};
    state->rewritings = xcalloc(index->file_count, sizeof *state->rewritings);
    for (size_t i = 0; i < CALLS_GROUPS; i++)
        state->comms[i] = MPI_COMM_NULL;
    state->comms[GROUP_WORLD] = context->comm;
    state->comms[GROUP_SELF] = MPI_COMM_SELF;
}

static void leave_way(struct playhead *playhead)
{
    struct playhead_state *state = playhead->state;
    for (size_t i = 0; i < CALLS_HANDLES; i++)
        typemap_release(state->way.pointers[i].filetype);
    memset(&state->way, 0, sizeof state->way);
    memset(state->rewritings, 0, playhead->index->file_count * sizeof *state->rewritings);
    playhead->epoch = 0;
    call_reader_close(&playhead->reader);
}

int playhead_rewind(struct playhead *playhead)
{
    struct kernel_context *context = playhead->context;
    leave_way(playhead);
    return call_reader_open_rank(&playhead->reader, context->spec->recording, context->rank,
                                 &context->problem);
}

static int make_comm(struct kernel_context *context, const struct rank_group *group, MPI_Comm *comm)
{
    struct problem *problem = &context->problem;
    MPI_Group world, members;
    MPI_Comm plain;
    if (group->highest >= context->ranks || !rank_group_fits(group, context->rank))
        return FAIL(problem, "the recording is damaged: a group is not one of its job's");
    int *ranks = rank_group_members(group);
    bool failed = MPI_CHECK(problem, MPI_Comm_group(context->comm, &world)) ||
                  MPI_CHECK(problem, MPI_Group_incl(world, group->members, ranks, &members));
    free(ranks);
    if (failed)
        return -1;
    MPI_TRY(problem, MPI_Comm_create_group(context->comm, members, 0, &plain));
    MPI_TRY(problem, MPI_Group_free(&members));
    MPI_TRY(problem, MPI_Group_free(&world));
    MPI_TRY(problem, MPI_Comm_set_errhandler(plain, MPI_ERRORS_RETURN));
    *comm = plain;
    if (!group->axes)
        return 0;
    MPI_TRY(problem, MPI_Cart_create(plain, group->axes, group->sizes, group->periodic, 0, comm));
    return MPI_CHECK(problem, MPI_Comm_free(&plain));
}

static int find_comm(struct playhead *playhead)
{
    int64_t slot = call_reader_group(&playhead->reader);
    MPI_Comm *comms = playhead->state->comms;
    if (slot >= 0 && comms[slot] == MPI_COMM_NULL &&
        make_comm(playhead->context, &playhead->reader.groups[slot], &comms[slot]))
        return -1;
    playhead->comm = slot >= 0 ? comms[slot] : MPI_COMM_NULL;
    return 0;
}

static int find_path(struct playhead *playhead, int64_t slot, size_t *file)
{
    if (map_find(&playhead->index->numbers, playhead->reader.paths[slot], file))
        return 0;
    return FAIL(&playhead->context->problem, "the recording is damaged: its index lacks a file");
}

/* An open file follows its rename. */
static int find_new_name(struct playhead *playhead)
{
    size_t *files = playhead->state->way.files;
    if (find_path(playhead, playhead->reader.call.count, &playhead->target))
        return -1;
    for (size_t i = 0; i < CALLS_HANDLES; i++)
        files[i] = files[i] == playhead->file ? playhead->target : files[i];
    return 0;
}

static int find_file(struct playhead *playhead)
{
    const struct call_reader *reader = &playhead->reader;
    const struct recorded_call *call = &reader->call;
    size_t *files = playhead->state->way.files;
    playhead->file = reader->handle ? files[reader->handle - reader->handles] : 0;
    if (!call_names_path(call) || !call_reader_has_file(reader))
        return 0;
    if (find_path(playhead, call->path, &playhead->file))
        return -1;
    if (call_opens(call))
        files[call->handle] = playhead->file;
    return call->op == OP_POSIX_RENAME ? find_new_name(playhead) : 0;
}

static int64_t meetings_left(const struct playhead *playhead, int64_t slot)
{
    const struct replay_index *index = playhead->index;
    for (size_t i = 0; slot != GROUP_SELF && i < index->group_count; i++)
        if (index->groups[i].hash == (int64_t)playhead->reader.groups[slot].hash)
            return size_max(index->groups[i].meetings, 0) - playhead->state->way.meetings[slot];
    return 0;
}

int playhead_next(struct playhead *playhead)
{
    struct call_reader *reader = &playhead->reader;
    if (reader->calls >= playhead->index->ranks[playhead->context->rank].calls)
        return 0;
    int got = call_reader_next(reader, &playhead->context->problem);
    if (got <= 0)
        return got;
    if (reader->call.op == OP_MEET) {
        reader->call.count =
            size_min(reader->call.count, meetings_left(playhead, reader->call.group));
        if (!reader->call.count)
            return 1;
    }
    return find_comm(playhead) || find_file(playhead) ? -1 : 1;
}

/* Members have merged their meetings differently. Each turn stands for as many as all have left,
 * so ranks meet wherever any of them has a call in between. */
int playhead_meet(struct playhead *playhead, int64_t most_in_a_row, int64_t *clock, int64_t *own_ns)
{
    const struct recorded_call *call = &playhead->reader.call;
    int64_t *meetings = playhead->state->way.meetings;
    for (int64_t left = call->count; left > 0;) {
        int64_t least[] = {left, -*clock, *own_ns};
        MPI_TRY(&playhead->context->problem, MPI_Allreduce(MPI_IN_PLACE, least, COUNT_OF(least),
                                                           MPI_INT64_T, MPI_MIN, playhead->comm));
        for (int64_t made = 1; made < size_min(least[0], most_in_a_row); made++)
            MPI_TRY(&playhead->context->problem, MPI_Barrier(playhead->comm));
        left -= least[0];
        *clock = 1 - least[1];
        *own_ns = least[2];
    }
    meetings[call->group] += call->count;
    playhead->epoch = meetings[GROUP_WORLD];
    return 0;
}

bool playhead_blocks(const struct playhead *playhead)
{
    return playhead->comm != MPI_COMM_NULL && !(playhead->reader.call.flags & TRAIT_NONBLOCKING);
}

/* Between two meetings, nothing says in which order ranks write, so all have the same stamp. A rank
 * that has a file to itself also takes a new one whenever it goes back. */
static uint32_t choose_stamp(struct playhead *playhead)
{
    struct rewriting *rewriting = &playhead->state->rewritings[playhead->file];
    uint64_t turn = (uint64_t)playhead->epoch;
    if (!(playhead->index->files[playhead->file].uses & USE_SEVERAL_RANKS)) {
        int64_t first, past;
        call_reader_span(&playhead->reader, &first, &past);
        turn = (uint64_t)(rewriting->count += first < rewriting->past);
        rewriting->past = past;
    }
    return FIRST_FREE_STAMP + (uint32_t)(mix64(turn + mix64(playhead->file + 1)) >> 33);
}

static int settle_pointer(struct playhead *playhead, struct shared_pointer *pointer,
                          struct loose_writes *loose)
{
    const struct recorded_call *call = &playhead->reader.call;
    bool appends = call_opens(call) && call->flags & OPEN_APPENDS;
    int64_t sums[] = {pointer->written, pointer->read, appends ? size_max(call->offset, 0) : 0};
    MPI_TRY(&playhead->context->problem, MPI_Allreduce(MPI_IN_PLACE, sums, COUNT_OF(sums),
                                                       MPI_INT64_T, MPI_SUM, playhead->comm));
    struct recorded_handle view = {.displacement = pointer->displacement,
                                   .filetype = pointer->filetype};
    pointer->unknown |= sums[1] || (sums[0] && !view_holds(&view, pointer->position, sums[0]));
    *loose = (struct loose_writes){pointer->filetype, pointer->displacement, pointer->position,
                                   sums[0], pointer->unknown};
    pointer->position += pointer->unknown ? 0 : sums[0] + sums[2];
    pointer->written = pointer->read = 0;
    return 0;
}

static int place_ordered(struct playhead *playhead, struct shared_pointer *pointer)
{
    struct call_reader *reader = &playhead->reader;
    struct problem *problem = &playhead->context->problem;
    int64_t through, all;
    MPI_TRY(problem, MPI_Scan(&reader->bytes, &through, 1, MPI_INT64_T, MPI_SUM, playhead->comm));
    MPI_TRY(problem, MPI_Allreduce(&reader->bytes, &all, 1, MPI_INT64_T, MPI_SUM, playhead->comm));
    pointer->unknown |= !view_holds(reader->handle, pointer->position, all);
    playhead->placed = !pointer->unknown;
    if (playhead->placed) {
        reader->position = pointer->position + through - reader->bytes;
        pointer->position += all;
    }
    return 0;
}

static int follow_shared_pointer(struct playhead *playhead, struct loose_writes *loose)
{
    const struct call_reader *reader = &playhead->reader;
    const struct recorded_call *call = &reader->call;
    struct playhead_state *state = playhead->state;
    struct shared_pointer *pointer = &state->way.pointers[call->handle];
    bool shared = call->flags & TRAIT_SHARED_POINTER;
    if (call_opens(call))
        *pointer = (struct shared_pointer){.filetype = pointer->filetype};
    if (playhead_blocks(playhead) && settle_pointer(playhead, pointer, loose))
        return -1;
    if (call_opens(call) || call->op == OP_MPI_SET_VIEW) {
        typemap_release(state->earlier_filetype);
        state->earlier_filetype = pointer->filetype;
        pointer->filetype = typemap_keep(reader->handle->filetype);
        pointer->displacement = reader->handle->displacement;
    }
    if (call->op == OP_MPI_SET_VIEW || (shared && call->op == OP_MPI_SEEK)) {
        pointer->position = shared ? size_mul(call->offset, reader->handle->etype_bytes) : 0;
        pointer->unknown = false;
    }
    if (!shared || !call_moves_data(call))
        return 0;
    if (call->flags & TRAIT_COLLECTIVE && place_ordered(playhead, pointer))
        return -1;
    int64_t *own = call_writes(call) ? &pointer->written : &pointer->read;
    if (!playhead->placed)
        *own = size_min(*own + reader->bytes, FARTHEST_BYTE);
    return 0;
}

int playhead_place(struct playhead *playhead, struct loose_writes *loose)
{
    const struct call_reader *reader = &playhead->reader;
    const struct recorded_call *call = &reader->call;
    *loose = (struct loose_writes){0};
    playhead->placed = !(call->flags & TRAIT_SHARED_POINTER);
    if (reader->handle && reader->handle->mpi && call->op != OP_MPI_WAIT &&
        playhead->index->files[playhead->file].uses & USE_SHARED_POINTER &&
        follow_shared_pointer(playhead, loose))
        return -1;
    if (call_writes(call))
        playhead->stamp = playhead->placed && !typemap_overlaps(reader->memory, call->count)
                              ? choose_stamp(playhead)
                              : STAMP_LOOSE;
    return 0;
}

bool playhead_has_file_alone(const struct playhead *playhead)
{
    const struct indexed_file *file = &playhead->index->files[playhead->file];
    return !(file->uses & USE_SEVERAL_RANKS) || playhead->epoch > file->last_write;
}

bool playhead_discards(const struct playhead *playhead)
{
    const struct call_reader *reader = &playhead->reader;
    const struct indexed_file *file = &playhead->index->files[playhead->file];
    return call_reader_removes(reader) && reader->call.outcome != OUTCOME_FAILED &&
           file->uses & USE_WRITTEN && playhead->epoch >= file->last_write;
}

int playhead_free(struct playhead *playhead)
{
    struct playhead_state *state = playhead->state;
    leave_way(playhead);
    for (size_t i = FIRST_DEFINED_GROUP; i < CALLS_GROUPS; i++)
        if (state->comms[i] != MPI_COMM_NULL)
            MPI_TRY(&playhead->context->problem, MPI_Comm_free(&state->comms[i]));
    typemap_release(state->earlier_filetype);
    free(state->rewritings);
    free(state);
    return 0;
}
