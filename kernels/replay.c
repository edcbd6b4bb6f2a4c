/* Makes the calls that a program made, with made-up values. */
#include "kernels/base/memory.h"
#include "kernels/base/units.h"
#include "kernels/base/warning.h"
#include "kernels/kernel.h"
#include "kernels/replay/planning.h"
#include "kernels/replay/player.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

static struct amount room_for_files(const struct replay_index *index)
{
    int64_t *of_rank = xcalloc(index->rank_count, sizeof *of_rank), shared = 0;
    struct amount room = {0};
    for (const struct indexed_file *file = index->files; file < index->files + index->file_count;
         file++) {
        int64_t *sum = file->uses & USE_SEVERAL_RANKS ? &shared : &of_rank[file->first_rank];
        *sum = size_add(*sum, scratch_file_bytes(file));
        room.total = size_add(room.total, scratch_file_bytes(file));
        room.largest = size_max(room.largest, of_rank[file->first_rank]);
    }
    room.largest = size_add(room.largest, shared);
    free(of_rank);
    return room;
}

static int estimate(const struct spec *spec, struct footprint *footprint, struct problem *problem)
{
    const struct replay_index *index;
    if (replay_index_find(spec->recording, &index, problem))
        return -1;
    const struct replay_totals *totals = &index->totals;
    /* The library may hold a copy of a call's data. */
    int64_t memory = size_add(size_mul(totals->buffer_bytes, 2), 2L * WINDOW_BYTES);
    *footprint =
        (struct footprint){.pass_bytes = size_add(totals->written_bytes, totals->read_bytes),
                           .memory = {size_mul(memory, spec->ranks), memory},
                           .file = room_for_files(index),
                           .known_s = (double)totals->io_ns / 1e9};
    footprint->memory.total =
        size_min(footprint->memory.total,
                 size_add(size_mul(footprint->pass_bytes, 2), 2L * WINDOW_BYTES * spec->ranks));
    if (spec->ranks != (int64_t)index->rank_count)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "a replay needs the program's %zu ranks: for others, use its model, "
                       "config.yaml",
                       index->rank_count);
    return 0;
}

/* Whether ranks on different nodes work on one file. */
static int shares_across_nodes(struct playhead *playhead, bool *shares)
{
    struct kernel_context *context = playhead->context;
    const struct replay_index *index = playhead->index;
    const int *node_of = context->nodes->of_rank;
    int crosses = false, got = playhead_rewind(playhead);
    while (got >= 0 && (got = playhead_next(playhead)) > 0) {
        const struct indexed_file *file = &index->files[playhead->file];
        /* ompio hangs on copies of a file, even if it only reads them. */
        bool together = playhead->comm != MPI_COMM_NULL && playhead->comm != MPI_COMM_SELF;
        crosses |= call_reader_has_file(&playhead->reader) &&
                   (together || file->uses & USE_CHANGED) &&
                   node_of[file->first_rank] != node_of[context->rank];
    }
    if (got < 0)
        return -1;
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, &crosses, 1, MPI_INT, MPI_MAX, context->comm));
    *shares = crosses;
    return 0;
}

static char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return xformat("%.*s", slash ? (int)size_max(slash - path, 1) : 0, path);
}

/* The program's folder may be gone, or on another machine. Then only the kind can be compared. */
static void warn_of_filesystem(struct kernel_context *context, const struct replay_index *index)
{
    char *theirs = folder_of(index->paths.items[index->totals.main_file]);
    char *ours = folder_of(context->path_prefix);
    struct statfs kind;
    struct stat their_status, our_status;
    if ((statfs(ours, &kind) == 0 && (uint32_t)kind.f_type != index->totals.filesystem) ||
        (stat(theirs, &their_status) == 0 && stat(ours, &our_status) == 0 &&
         their_status.st_dev != our_status.st_dev))
        context_warn(
            context, WARN_OTHER_FILESYSTEM,
            "the replay ran on target %s, which is not the file system of the program's %s",
            context->spec->target, theirs);
    free(theirs);
    free(ours);
}

static void warn_of_placement(struct kernel_context *context, const struct replay_index *index)
{
    bool same = true;
    for (int rank = 0; rank < context->ranks; rank++)
        same &= context->nodes->of_rank[rank] == index->ranks[rank].node;
    if (context->nodes->count != index->totals.nodes)
        context_warn(context, WARN_OTHER_PLACEMENT,
                     "the replay's ranks were on %d node%s, and the program's on %lld",
                     context->nodes->count, context->nodes->count == 1 ? "" : "s",
                     (long long)index->totals.nodes);
    else if (!same)
        context_warn(context, WARN_OTHER_PLACEMENT,
                     "the replay's ranks were dealt to the nodes otherwise than the program's");
}

static void warn_of_recording(struct kernel_context *context, const struct replay_totals *totals)
{
    if (totals->cut_pauses > 0)
        context_warn(context, WARN_PAUSES,
                     "%lld of a rank's pauses were cut to %s, so storage has less time to catch up "
                     "than in the program, which paused for %s",
                     (long long)totals->cut_pauses,
                     format_seconds((double)totals->longest_pause_ns / 1e9).text,
                     format_seconds((double)totals->pause_ns / 1e9).text);
    if (totals->left_calls)
        context_warn(context, WARN_PART,
                     "%lld recorded calls are left out, from a collective one on that not every "
                     "rank reached",
                     (long long)totals->left_calls);
    else if (totals->incomplete_ranks)
        context_warn(context, WARN_PART, "the notes of %lld ranks end before the program did",
                     (long long)totals->incomplete_ranks);
}

/* Inputs are no part of it. A file that was removed has needed its room too. */
static int64_t bytes_of_output(const struct player *player, const struct replay_index *index)
{
    int64_t *of_family = xcalloc(index->file_count, sizeof *of_family), sum = 0;
    for (size_t i = 0; i < 2 * index->file_count; i++) {
        int64_t *left = &of_family[index->files[i % index->file_count].family];
        *left = size_add(*left, size_max(expected_bytes(player->expected, i), 0));
    }
    for (size_t i = 0; i < index->file_count; i++)
        if (index->files[i].family == (int64_t)i && index->files[i].uses & USE_WRITTEN)
            sum = size_add(sum, of_family[i] ? of_family[i] : index->files[i].most_bytes);
    free(of_family);
    return sum;
}

/* Says what the files will be, and which of them cannot be verified. */
static void describe_files(struct player *player, const struct replay_index *index)
{
    struct kernel_context *context = player->context;
    size_t main_file = (size_t)index->totals.main_file, shown = main_file;
    for (size_t i = 0; i < 2 * index->file_count; i++) {
        const struct indexed_file *file = &index->files[i % index->file_count];
        int64_t bytes = expected_bytes(player->expected, i);
        if (file->family == index->files[main_file].family &&
            bytes > expected_bytes(player->expected, shown))
            shown = i;
        if (i >= index->file_count || !expected_is_unknown(player->expected, i))
            continue;
        context->weak = true;
        context_warn(context, WARN_UNCHECKED,
                     "the calls do not fix what %s holds, so its values are not verified",
                     index->paths.items[i]);
    }
    context->file_bytes = bytes_of_output(player, index);
    context->path = intern(scratch_file_path(context, index, shown).text);
    if (!(index->files[main_file].uses & USE_SEVERAL_RANKS))
        context->files = FILES_PER_RANK;
}

static int prepare(struct kernel_context *context)
{
    const char *recording = context->spec->recording;
    const struct replay_index *index;
    bool shares = false;
    if (replay_index_find(recording, &index, &context->problem) ||
        replay_index_check(index, recording, context->rank, &context->problem))
        return -1;
    struct player *player = context->state = xcalloc(1, sizeof *player);
    player->context = context;
    player->pace.playhead = &player->playhead;
    player->expected = expected_create(context, index);
    playhead_create(&player->playhead, context, index);
    if (plan_replay(&player->playhead, &player->pace, player->expected) ||
        (!context->folder_shared && shares_across_nodes(&player->playhead, &shares)))
        return -1;
    describe_files(player, index);
    if (shares) {
        problem_set(&context->skip, STATUS_IMPOSSIBLE,
                    "each node has its own target %s, and the program's ranks share a file across "
                    "nodes",
                    context->spec->target);
        return 0;
    }
    if (context->rank == 0)
        warn_of_filesystem(context, index);
    warn_of_placement(context, index);
    warn_of_recording(context, &index->totals);
    return scratch_files_reset(context, index, false);
}

static int before_sample(struct kernel_context *context)
{
    struct player *player = context->state;
    const struct replay_index *index = player->playhead.index;
    if (scratch_files_reset(context, index, true) ||
        (context->spec->cache == CACHE_COLD && scratch_files_evict(context, index)))
        return -1;
    return playhead_rewind(&player->playhead);
}

static int pass(struct kernel_context *context)
{
    return player_pass(context->state);
}

/* What the calls read is checked as they go, and the harness has only to ask. */
static int after_sample(struct kernel_context *context)
{
    (void)context;
    return 0;
}

static int verify(struct kernel_context *context)
{
    return expected_verify(((struct player *)context->state)->expected);
}

static int release(struct kernel_context *context)
{
    struct player *player = context->state;
    cargo_free(&player->cargo);
    while (player->spare_count)
        cargo_free(&player->spares[--player->spare_count]);
    free(player->spares);
    pace_free(&player->pace);
    expected_free(player->expected);
    int result = playhead_free(&player->playhead);
    free(player);
    return result;
}

const struct kernel kernel_replay = {
    .name = "replay",
    .flags = KERNEL_OWN_CALLS | KERNEL_REPLAYS,
    .estimate = estimate,
    .prepare = prepare,
    .before_sample = before_sample,
    .pass = pass,
    .after_sample = after_sample,
    .verify = verify,
    .release = release,
};
