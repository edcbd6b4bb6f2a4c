/* The program's own system calls. */
#include "kernels/replay/player.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int fail_in(const struct player *player, const char *function, int error)
{
    problem_set(&player->context->problem, STATUS_ERROR, "%s: %s", function, strerror(error));
    return player_blame_file(player);
}

/* Without O_APPEND, since each write has its place. Which rank comes first at a new file is not
 * recorded, hence no O_EXCL either. */
static int open_mode(int64_t flags)
{
    int mode = !(flags & OPEN_WRITES) ? O_RDONLY : flags & OPEN_READS ? O_RDWR : O_WRONLY;
    return mode | O_CLOEXEC | (flags & OPEN_CREATES ? O_CREAT : 0) |
           (flags & OPEN_DIRECT ? O_DIRECT : 0) | (flags & OPEN_SYNCS ? O_DSYNC : 0);
}

static int play_open(struct player *player, struct live_handle *handle)
{
    const struct call_reader *reader = &player->playhead.reader;
    const struct recorded_call *call = &reader->call;
    struct scratch_path path = player_await_file(player);
    int truncates = call->flags & OPEN_TRUNCATES && call->offset != FOUND_ABSENT ? O_TRUNC : 0;
    if (pace_start_call(&player->pace))
        return -1;
    int fd = open(path.text, open_mode(call->flags) | truncates, 0666), error = errno;
    pace_end_call(&player->pace, STAGE_OPEN);
    if (fd >= 0)
        *handle = (struct live_handle){.opened_by = reader->calls, .fd = fd};
    return fd >= 0 || call->outcome == OUTCOME_FAILED ? 0 : fail_in(player, "open", error);
}

static int play_on_name(struct player *player)
{
    const struct playhead *playhead = &player->playhead;
    bool renames = playhead->reader.call.op == OP_POSIX_RENAME;
    struct scratch_path path = player_await_file(player),
                        target =
                            scratch_file_path(player->context, playhead->index, playhead->target);
    if (player_keep_contents(player) || pace_start_call(&player->pace))
        return -1;
    int result = renames ? rename(path.text, target.text) : unlink(path.text), error = errno;
    pace_end_call(&player->pace, STAGE_OPEN);
    return result == 0 || error == ENOENT ? 0
                                          : fail_in(player, renames ? "rename" : "unlink", error);
}

static ssize_t move(const struct recorded_call *call, int fd, void *buffer, size_t bytes)
{
    if (call->flags & TRAIT_AT_OFFSET)
        return call_writes(call) ? pwrite(fd, buffer, bytes, call->offset)
                                 : pread(fd, buffer, bytes, call->offset);
    return call_writes(call) ? write(fd, buffer, bytes) : read(fd, buffer, bytes);
}

static int play_transfer(struct player *player, struct live_handle *handle)
{
    const struct call_reader *reader = &player->playhead.reader;
    const struct recorded_call *call = &reader->call;
    struct cargo *cargo = &player->cargo;
    bool writes = call_writes(call), at_pointer = !(call->flags & TRAIT_AT_OFFSET);
    if (at_pointer && handle->pointer != call->offset &&
        lseek(handle->fd, call->offset, SEEK_SET) < 0)
        return fail_in(player, "lseek", errno);
    if (cargo_load(cargo, &player->playhead, reader->memory) || pace_start_call(&player->pace))
        return -1;
    ssize_t moved =
        move(call, handle->fd, cargo->address, (size_t)(writes ? cargo->bytes : reader->bytes));
    int error = moved < 0 ? errno : ENOSPC;
    pace_end_call(&player->pace, STAGE_TRANSFER);
    if (at_pointer)
        handle->pointer = moved < 0 ? POINTER_UNKNOWN : call->offset + moved;
    if (moved < 0 || (writes && moved < cargo->bytes))
        return fail_in(player, writes ? "write" : "read", error);
    cargo->bytes = size_min(cargo->bytes, moved);
    if (!writes)
        player_check_read(player, cargo);
    return 0;
}

static const struct {
    const char *function;
    enum stage stage;
} others[CALL_OPS] = {
    [OP_POSIX_CLOSE] = {"close", STAGE_CLOSE},
    [OP_POSIX_SYNC] = {"fsync", STAGE_SYNC},
    [OP_POSIX_SEEK] = {"lseek", STAGE_TRANSFER},
    [OP_POSIX_TRUNCATE] = {"ftruncate", STAGE_TRANSFER},
    [OP_POSIX_ALLOCATE] = {"posix_fallocate", STAGE_TRANSFER},
};

/* Returns the error, or 0. */
static int make_other_call(const struct recorded_call *call, struct live_handle *handle)
{
    int fd = handle->fd;
    switch (call->op) {
    case OP_POSIX_CLOSE:
        handle->opened_by = 0;
        return close(fd) ? errno : 0;
    case OP_POSIX_SYNC:
        return (call->count ? fdatasync(fd) : fsync(fd)) ? errno : 0;
    case OP_POSIX_SEEK:
        return (handle->pointer = lseek(fd, call->offset, SEEK_SET)) < 0 ? errno : 0;
    case OP_POSIX_TRUNCATE:
        return ftruncate(fd, call->offset) ? errno : 0;
    default:
        return posix_fallocate(fd, call->offset, call->count);
    }
}

int play_posix_call(struct player *player)
{
    const struct recorded_call *call = &player->playhead.reader.call;
    struct live_handle *handle = &player->handles[call->handle];
    if (call_opens(call))
        return play_open(player, handle);
    if (call_names_path(call))
        return play_on_name(player);
    if (call_moves_data(call))
        return play_transfer(player, handle);
    if (pace_start_call(&player->pace))
        return -1;
    int error = make_other_call(call, handle);
    pace_end_call(&player->pace, others[call->op].stage);
    /* Programs try these, and do without. */
    bool optional = call->op == OP_POSIX_ALLOCATE || call->op == OP_POSIX_SEEK;
    if (!error || (optional && call->outcome == OUTCOME_FAILED))
        return 0;
    return fail_in(player, others[call->op].function, error);
}
