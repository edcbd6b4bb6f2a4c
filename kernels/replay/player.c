#include "kernels/replay/player.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE_S 2.0

/* Ranks that take turns at a file tell each other by messages, which are not recorded. But each has
 * noted how large the file was when its turn came. */
static void await_size(struct player *player, const char *path, int64_t bytes)
{
    struct kernel_context *context = player->context;
    double deadline = 0;
    for (int64_t before = FOUND_UNKNOWN; !player->impatient; sched_yield()) {
        struct stat status;
        int64_t now = stat(path, &status) ? FOUND_ABSENT : status.st_size;
        if (now >= bytes)
            return;
        if (now != before)
            deadline = context->elapsed(context) + PATIENCE_S;
        player->impatient = context->elapsed(context) > deadline;
        before = now;
    }
}

struct scratch_path player_await_file(struct player *player)
{
    const struct playhead *playhead = &player->playhead;
    const struct recorded_call *call = &playhead->reader.call;
    struct scratch_path path = scratch_file_path(player->context, playhead->index, playhead->file);
    bool alone = playhead->comm == MPI_COMM_NULL || playhead->comm == MPI_COMM_SELF;
    if (!call_reader_has_file(&playhead->reader))
        snprintf(path.text, sizeof path.text, "%s-absent/file", player->context->path_prefix);
    else if (alone && call->offset >= 0 && !player->context->rehearsal &&
             playhead->index->files[playhead->file].uses & USE_SEVERAL_RANKS)
        await_size(player, path.text, call->offset);
    return path;
}

int player_keep_contents(struct player *player)
{
    const struct playhead *playhead = &player->playhead;
    const struct replay_index *index = playhead->index;
    if (!playhead_discards(playhead))
        return 0;
    struct scratch_path path = scratch_file_path(player->context, index, playhead->file);
    struct scratch_path kept =
        scratch_file_path(player->context, index, index->file_count + playhead->file);
    /* The removal then frees nothing, so it takes the time that it took the program. */
    if (call_removes(&playhead->reader.call)) {
        player->pace.library_ns += playhead->reader.call.own_ns;
        player->pace.program_ns += playhead->reader.call.own_ns;
    }
    if (access(path.text, F_OK) != 0)
        return 0;
    if ((unlink(kept.text) == 0 || errno == ENOENT) &&
        (link(path.text, kept.text) == 0 || errno == ENOENT || errno == EEXIST))
        return 0;
    return FAIL(&player->context->problem, "cannot keep %s for its verification: %s", path.text,
                strerror(errno));
}

int player_blame_file(const struct player *player)
{
    const struct playhead *playhead = &player->playhead;
    char *text = player->context->problem.text;
    size_t length = strlen(text);
    snprintf(text + length, sizeof player->context->problem.text - length, ", on the replay's %s%s",
             playhead->index->paths.items[playhead->file],
             playhead->reader.call.outcome ? ", where the program failed too" : "");
    return -1;
}

void player_check_read(const struct player *player, const struct cargo *cargo)
{
    if (!expected_is_unknown(player->expected, cargo->file))
        cargo_check(cargo, &player->playhead);
}

/* A rehearsal only lets MPI say which components it selects. */
static bool is_rehearsed(const struct recorded_call *call)
{
    return call->op == OP_MPI_OPEN || call->op == OP_MPI_SET_VIEW || call->op == OP_MPI_CLOSE;
}

static int play_call(struct player *player)
{
    const struct recorded_call *call = &player->playhead.reader.call;
    if (player->context->rehearsal)
        return is_rehearsed(call) ? play_mpiio_call(player) : 0;
    if (pace_arrive(&player->pace))
        return -1;
    if (call->op == OP_MEET)
        return 0;
    if (playhead_place(&player->playhead, &(struct loose_writes){0}))
        return -1;
    return call->op < OP_POSIX_OPEN ? play_mpiio_call(player) : play_posix_call(player);
}

/* In the order of their opening, which is the same on all members. */
static int close_leftovers(struct player *player)
{
    for (;;) {
        struct live_handle *first = NULL;
        for (struct live_handle *is = player->handles; is < player->handles + CALLS_HANDLES; is++)
            if (is->opened_by && (!first || is->opened_by < first->opened_by))
                first = is;
        if (!first)
            return 0;
        first->opened_by = 0;
        if (first->mpi ? play_mpiio_leftover(player, first) : close(first->fd))
            return FAIL(&player->context->problem, "close: %s", strerror(errno));
    }
}

int player_pass(struct player *player)
{
    pace_begin(&player->pace);
    player->impatient = false;
    int got = 0;
    while (got >= 0 && (got = playhead_next(&player->playhead)) > 0)
        got = play_call(player);
    if (got < 0 || close_leftovers(player) ||
        rebuilt_types_clear(&player->types, &player->context->problem))
        return -1;
    pace_end(&player->pace);
    return 0;
}
