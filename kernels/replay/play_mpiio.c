/* The MPI-IO calls of the program and its libraries. */
#include "kernels/base/memory.h"
#include "kernels/replay/hints.h"
#include "kernels/replay/player.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct mpi_result {
    int code;
    const char *function;
};

#define CALLED(function, ...) ((struct mpi_result){function(__VA_ARGS__), #function})

static int judge(const struct player *player, struct mpi_result result)
{
    return mpi_check(&player->context->problem, result.code, result.function)
               ? player_blame_file(player)
               : 0;
}

static int free_hints(const struct player *player, MPI_Info *hints)
{
    return *hints == MPI_INFO_NULL ? 0 : MPI_CHECK(&player->context->problem, MPI_Info_free(hints));
}

static int64_t size_on_disk(const struct player *player)
{
    const struct playhead *playhead = &player->playhead;
    struct stat status;
    return stat(scratch_file_path(player->context, playhead->index, playhead->file).text, &status)
               ? FOUND_ABSENT
               : status.st_size;
}

/* MPI-IO has said where the file ends, in `unit`s from `origin` on. Others may be adding to it, so
 * that has to lie between its sizes before the call and now. */
static void check_end(const struct player *player, const char *function, int64_t end,
                      int64_t before, int64_t origin, int64_t unit)
{
    const struct playhead *playhead = &player->playhead;
    int64_t now = size_on_disk(player), least = size_min(before, now), most = size_max(before, now);
    if (least >= origin && unit > 0 && !expected_is_unknown(player->expected, playhead->file) &&
        (end < (least - origin) / unit || end > divide_up(most - origin, unit)))
        problem_set(&player->context->wrong, STATUS_CORRUPT,
                    "%s: %s puts the end of the file at byte %lld, and it has %lld",
                    playhead->index->paths.items[playhead->file], function,
                    (long long)size_add(origin, size_mul(end, unit)), (long long)now);
}

static int access_mode(int64_t flags, bool rehearsal)
{
    if (rehearsal)
        return MPI_MODE_RDWR | MPI_MODE_CREATE;
    int mode = !(flags & OPEN_WRITES) ? MPI_MODE_RDONLY
               : flags & OPEN_READS   ? MPI_MODE_RDWR
                                      : MPI_MODE_WRONLY;
    return mode | (flags & OPEN_CREATES ? MPI_MODE_CREATE : 0) |
           (flags & OPEN_EXCLUSIVE ? MPI_MODE_EXCL : 0) |
           (flags & OPEN_APPENDS ? MPI_MODE_APPEND : 0) |
           (flags & OPEN_DELETE_ON_CLOSE ? MPI_MODE_DELETE_ON_CLOSE : 0) |
           (flags & OPEN_UNIQUE ? MPI_MODE_UNIQUE_OPEN : 0) |
           (flags & OPEN_SEQUENTIAL ? MPI_MODE_SEQUENTIAL : 0);
}

/* Libraries open a file to learn whether it is there. */
static bool was_only_a_test(const struct recorded_call *call)
{
    return call->outcome == OUTCOME_FAILED &&
           (!(call->flags & OPEN_CREATES) || call->flags & OPEN_EXCLUSIVE);
}

static int play_open(struct player *player, struct live_handle *handle)
{
    const struct playhead *playhead = &player->playhead;
    const struct recorded_call *call = &playhead->reader.call;
    struct kernel_context *context = player->context;
    struct scratch_path path = player_await_file(player);
    MPI_Info hints;
    MPI_File file;
    if (context->rehearsal && was_only_a_test(call))
        return 0;
    if (hints_for_open(context, playhead->reader.hints[call->hints], &hints) ||
        pace_start_call(&player->pace))
        return -1;
    struct mpi_result result = CALLED(MPI_File_open, playhead->comm, path.text,
                                      access_mode(call->flags, context->rehearsal), hints, &file);
    pace_end_call(&player->pace, STAGE_OPEN);
    if (free_hints(player, &hints))
        return -1;
    if (result.code && was_only_a_test(call) &&
        (size_on_disk(player) >= 0) == !!(call->flags & OPEN_CREATES))
        return 0;
    if (judge(player, result))
        return -1;
    if (call->outcome)
        return MPI_CHECK(&context->problem, MPI_File_close(&file));
    *handle = (struct live_handle){.opened_by = playhead->reader.calls,
                                   .mpi = true,
                                   .file = file,
                                   .pointer = call->flags & OPEN_APPENDS ? POINTER_UNKNOWN : 0};
    return 0;
}

static int play_delete(struct player *player)
{
    struct scratch_path path = player_await_file(player);
    if (player_keep_contents(player) || pace_start_call(&player->pace))
        return -1;
    struct mpi_result result = CALLED(MPI_File_delete, path.text, MPI_INFO_NULL);
    pace_end_call(&player->pace, STAGE_OPEN);
    return access(path.text, F_OK) == 0 ? judge(player, result) : 0;
}

static int play_set_view(struct player *player, struct live_handle *handle, MPI_Info hints)
{
    const struct call_reader *reader = &player->playhead.reader;
    const struct recorded_call *call = &reader->call;
    struct problem *problem = &player->context->problem;
    const struct rebuilt_type *etype, *filetype;
    if (rebuilt_type_find(&player->types, AS_ETYPE, call->etype, reader->types[call->etype], false,
                          &etype, problem) ||
        rebuilt_type_find(&player->types, AS_FILETYPE, call->type, reader->types[call->type],
                          call->flags & TRAIT_FRESH_TYPE, &filetype, problem) ||
        pace_start_call(&player->pace))
        return -1;
    bool current = reader->handle->flags & OPEN_SEQUENTIAL && !player->context->rehearsal;
    struct mpi_result result =
        CALLED(MPI_File_set_view, handle->file, current ? MPI_DISPLACEMENT_CURRENT : call->offset,
               etype->handle, call->type == call->etype ? etype->handle : filetype->handle,
               call->flags & TRAIT_EXTERNAL32 ? "external32" : "native", hints);
    pace_end_call(&player->pace, STAGE_TRANSFER);
    handle->pointer = 0;
    return judge(player, result);
}

/* The forms of a read and a write differ only in their names. */
#define MOVE(verb, form, ...)                                   \
    (writes ? CALLED(MPI_File_##verb##write##form, __VA_ARGS__) \
            : CALLED(MPI_File_##verb##read##form, __VA_ARGS__))

struct message_arguments {
    MPI_File file;
    MPI_Offset offset;
    void *buffer;
    int count;
    MPI_Datatype type;
};

#define AT_POINTER(is) (is)->file, (is)->buffer, (is)->count, (is)->type
#define AT_PLACE(is) (is)->file, (is)->offset, (is)->buffer, (is)->count, (is)->type

enum { FORM = TRAIT_AT_OFFSET | TRAIT_COLLECTIVE | TRAIT_SHARED_POINTER };

static struct mpi_result move_now(bool writes, int64_t form, const struct message_arguments *is)
{
    MPI_Status status;
    switch (form) {
    case 0:
        return MOVE(, , AT_POINTER(is), &status);
    case TRAIT_AT_OFFSET:
        return MOVE(, _at, AT_PLACE(is), &status);
    case TRAIT_COLLECTIVE:
        return MOVE(, _all, AT_POINTER(is), &status);
    case TRAIT_COLLECTIVE | TRAIT_AT_OFFSET:
        return MOVE(, _at_all, AT_PLACE(is), &status);
    case TRAIT_SHARED_POINTER:
        return MOVE(, _shared, AT_POINTER(is), &status);
    default:
        return MOVE(, _ordered, AT_POINTER(is), &status);
    }
}

static struct mpi_result start_move(bool writes, int64_t form, const struct message_arguments *is,
                                    MPI_Request *request)
{
    switch (form) {
    case 0:
        return MOVE(i, , AT_POINTER(is), request);
    case TRAIT_AT_OFFSET:
        return MOVE(i, _at, AT_PLACE(is), request);
    case TRAIT_COLLECTIVE:
        return MOVE(i, _all, AT_POINTER(is), request);
    case TRAIT_COLLECTIVE | TRAIT_AT_OFFSET:
        return MOVE(i, _at_all, AT_PLACE(is), request);
    default:
        return MOVE(i, _shared, AT_POINTER(is), request);
    }
}

static struct mpi_result begin_split(bool writes, int64_t form, const struct message_arguments *is)
{
    if (form & TRAIT_SHARED_POINTER)
        return MOVE(, _ordered_begin, AT_POINTER(is));
    return form & TRAIT_AT_OFFSET ? MOVE(, _at_all_begin, AT_PLACE(is))
                                  : MOVE(, _all_begin, AT_POINTER(is));
}

static struct mpi_result complete(struct live_request *request)
{
    MPI_File file = request->handle->file;
    void *buffer = request->cargo.address;
    bool writes = request->writes;
    MPI_Status status;
    if (!(request->flags & TRAIT_SPLIT))
        /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): an earlier call has started it */
        return CALLED(MPI_Wait, &request->request, &status);
    if (request->flags & TRAIT_SHARED_POINTER)
        return MOVE(, _ordered_end, file, buffer, &status);
    return request->flags & TRAIT_AT_OFFSET ? MOVE(, _at_all_end, file, buffer, &status)
                                            : MOVE(, _all_end, file, buffer, &status);
}

static void retire(struct player *player, struct live_request *request)
{
    if (!request->writes)
        player_check_read(player, &request->cargo);
    *APPEND(player->spares, player->spare_count) = request->cargo;
    *request = (struct live_request){0};
}

static int play_wait(struct player *player, struct live_request *request)
{
    if (!request->handle)
        return 0;
    if (pace_start_call(&player->pace))
        return -1;
    struct mpi_result result = complete(request);
    pace_end_call(&player->pace, STAGE_TRANSFER);
    if (judge(player, result))
        return -1;
    retire(player, request);
    return 0;
}

static int complete_requests(struct player *player, const struct live_handle *handle)
{
    for (struct live_request *is = player->requests; is < player->requests + CALLS_REQUESTS; is++) {
        if (is->handle != handle)
            continue;
        if (judge(player, complete(is)))
            return -1;
        retire(player, is);
    }
    return 0;
}

int play_mpiio_leftover(struct player *player, struct live_handle *handle)
{
    if (complete_requests(player, handle))
        return -1;
    return MPI_CHECK(&player->context->problem, MPI_File_close(&handle->file));
}

/* Libraries differ in where they leave the pointer at the end of a file, and the data has to land
 * where the program's did. */
static int follow_pointer(const struct player *player, struct live_handle *handle)
{
    const struct call_reader *reader = &player->playhead.reader;
    int64_t offset = reader->call.offset, unit = reader->handle->etype_bytes;
    if (reader->call.flags & (TRAIT_AT_OFFSET | TRAIT_SHARED_POINTER))
        return 0;
    if (handle->pointer != offset && unit)
        MPI_TRY(&player->context->problem, MPI_File_seek(handle->file, offset, MPI_SEEK_SET));
    bool whole = unit && call_reader_moved(reader) == reader->bytes;
    handle->pointer = whole ? offset + reader->bytes / unit : POINTER_UNKNOWN;
    return 0;
}

static struct cargo *cargo_for(struct player *player, struct live_handle *handle)
{
    const struct recorded_call *call = &player->playhead.reader.call;
    struct live_request *request = &player->requests[call->request];
    if (!call_has_request(call))
        return &player->cargo;
    *request =
        (struct live_request){.handle = handle, .flags = call->flags, .writes = call_writes(call)};
    if (player->spare_count)
        request->cargo = player->spares[--player->spare_count];
    return &request->cargo;
}

static int play_transfer(struct player *player, struct live_handle *handle)
{
    const struct call_reader *reader = &player->playhead.reader;
    const struct recorded_call *call = &reader->call;
    struct problem *problem = &player->context->problem;
    struct live_request *request = &player->requests[call->request];
    struct cargo *cargo = cargo_for(player, handle);
    const struct rebuilt_type *type;
    if (call->count > INT_MAX)
        return FAIL(problem, "a call with a count of 2^31 or more cannot be replayed");
    if (rebuilt_type_find(&player->types, AS_MEMORY, call->type, reader->memory,
                          call->flags & TRAIT_FRESH_TYPE, &type, problem) ||
        cargo_load(cargo, &player->playhead, type->layout) || follow_pointer(player, handle) ||
        pace_start_call(&player->pace))
        return -1;
    struct message_arguments arguments = {handle->file, call->offset, cargo->address,
                                          (int)call->count, type->handle};
    bool writes = call_writes(call);
    int64_t form = call->flags & FORM;
    struct mpi_result result = call->flags & TRAIT_SPLIT ? begin_split(writes, form, &arguments)
                               : call->flags & TRAIT_NONBLOCKING
                                   ? start_move(writes, form, &arguments, &request->request)
                                   : move_now(writes, form, &arguments);
    pace_end_call(&player->pace, STAGE_TRANSFER);
    if (judge(player, result))
        return -1;
    /* The program has no wait for a start that failed. */
    if (call_has_request(call))
        return call->outcome ? complete_requests(player, handle) : 0;
    if (!writes)
        player_check_read(player, cargo);
    return 0;
}

static int play_seek(struct player *player, struct live_handle *handle)
{
    const struct recorded_handle *view = player->playhead.reader.handle;
    const struct recorded_call *call = &player->playhead.reader.call;
    bool from_end = call->flags & TRAIT_FROM_END, shared = call->flags & TRAIT_SHARED_POINTER;
    MPI_Offset argument = from_end ? call->count : call->offset, reached;
    int whence = from_end ? MPI_SEEK_END : MPI_SEEK_SET;
    int64_t before = from_end ? size_on_disk(player) : 0;
    if (pace_start_call(&player->pace))
        return -1;
    struct mpi_result result = shared ? CALLED(MPI_File_seek_shared, handle->file, argument, whence)
                                      : CALLED(MPI_File_seek, handle->file, argument, whence);
    pace_end_call(&player->pace, STAGE_TRANSFER);
    if (!shared)
        handle->pointer = from_end || call->outcome ? POINTER_UNKNOWN : call->offset;
    if (call->outcome == OUTCOME_FAILED || judge(player, result) || !from_end)
        return player->context->problem.status ? -1 : 0;
    struct problem *problem = &player->context->problem;
    MPI_TRY(problem, shared ? MPI_File_get_position_shared(handle->file, &reached)
                            : MPI_File_get_position(handle->file, &reached));
    if (view->filetype->dense && view->filetype->size == view->filetype->extent)
        check_end(player, "MPI_SEEK_END", reached - argument, before,
                  view->displacement + view->filetype->first, view->etype_bytes);
    return shared
               ? MPI_CHECK(problem, MPI_File_seek_shared(handle->file, call->offset, MPI_SEEK_SET))
               : 0;
}

static struct mpi_result make_other_call(const struct recorded_call *call,
                                         struct live_handle *handle, MPI_Info hints)
{
    MPI_Offset size;
    switch (call->op) {
    case OP_MPI_CLOSE:
        handle->opened_by = 0;
        return CALLED(MPI_File_close, &handle->file);
    case OP_MPI_SYNC:
        return CALLED(MPI_File_sync, handle->file);
    case OP_MPI_SET_INFO:
        return CALLED(MPI_File_set_info, handle->file, hints);
    case OP_MPI_SET_ATOMIC:
        return CALLED(MPI_File_set_atomicity, handle->file, call->count != 0);
    case OP_MPI_SET_SIZE:
        return CALLED(MPI_File_set_size, handle->file, call->offset);
    case OP_MPI_PREALLOCATE:
        return CALLED(MPI_File_preallocate, handle->file, call->offset);
    default:
        return CALLED(MPI_File_get_size, handle->file, &size);
    }
}

static int prepare_close(struct player *player, const struct live_handle *handle)
{
    int member;
    MPI_TRY(&player->context->problem, MPI_Comm_rank(player->playhead.comm, &member));
    if (player->playhead.reader.handle->pending && complete_requests(player, handle))
        return -1;
    return member == 0 && !player->context->rehearsal ? player_keep_contents(player) : 0;
}

static int play_other(struct player *player, struct live_handle *handle, MPI_Info hints)
{
    const struct recorded_call *call = &player->playhead.reader.call;
    if ((call->op == OP_MPI_CLOSE && prepare_close(player, handle)) ||
        pace_start_call(&player->pace))
        return -1;
    struct mpi_result result = make_other_call(call, handle, hints);
    pace_end_call(&player->pace, call->op == OP_MPI_CLOSE  ? STAGE_CLOSE
                                 : call->op == OP_MPI_SYNC ? STAGE_SYNC
                                                           : STAGE_TRANSFER);
    /* Programs try these, and do without. */
    bool optional = call->op == OP_MPI_SET_INFO || call->op == OP_MPI_SET_ATOMIC ||
                    call->op == OP_MPI_PREALLOCATE;
    if (!(optional && call->outcome == OUTCOME_FAILED) && judge(player, result))
        return -1;
    /* No write may overtake it. */
    return call_resizes(call)
               ? MPI_CHECK(&player->context->problem, MPI_Barrier(player->playhead.comm))
               : 0;
}

static int play_with_hints(struct player *player, struct live_handle *handle)
{
    const struct call_reader *reader = &player->playhead.reader;
    const struct recorded_call *call = &reader->call;
    MPI_Info hints;
    if (hints_for_change(player->context, reader->hints[call->hints],
                         call->flags & TRAIT_IN_LIBRARY, &hints))
        return -1;
    if (call->op == OP_MPI_SET_INFO && hints == MPI_INFO_NULL)
        MPI_TRY(&player->context->problem, MPI_Info_create(&hints));
    if (call->op == OP_MPI_SET_VIEW ? play_set_view(player, handle, hints)
                                    : play_other(player, handle, hints))
        return -1;
    return free_hints(player, &hints);
}

int play_mpiio_call(struct player *player)
{
    const struct recorded_call *call = &player->playhead.reader.call;
    struct live_handle *handle = &player->handles[call->handle];
    switch (call->op) {
    case OP_MPI_OPEN:
        return play_open(player, handle);
    case OP_MPI_DELETE:
        return play_delete(player);
    case OP_MPI_SEEK:
        return play_seek(player, handle);
    case OP_MPI_WRITE:
    case OP_MPI_READ:
        return play_transfer(player, handle);
    case OP_MPI_WAIT:
        return play_wait(player, &player->requests[call->request]);
    default:
        return play_with_hints(player, handle);
    }
}
