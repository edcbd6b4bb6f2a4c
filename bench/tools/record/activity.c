#include "bench/tools/record/activity.h"

#include "bench/tools/record/failed_call.h"
#include "bench/tools/record/jobs.h"
#include "bench/tools/record/notes.h"
#include "bench/tools/record/seal.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/replay/file_ends.h"

#include <math.h>
#include <stdlib.h>

/* Ranks are read one after the other, so the order of their calls is told by the meetings of all.
 */
struct moment {
    size_t job;
    int64_t meetings;
};

struct path_history {
    const char *path;
    struct strings hosts;
    struct moment first, changed, removed, read; /* the first touch and read; the latest others */
    int64_t found;                               /* at the first touch */
    bool touched, written, gone, replaced, has_read;
    struct moment first_change;
    size_t remover; /* the rank whose removal may be the last event, counted from 1; or 0 */
};

struct summing {
    struct activity *activity;
    struct path_history *paths;
    size_t path_count;
    struct map places;
    struct file_ends ends;
    size_t of_handle[CALLS_HANDLES];
    bool handle_wrote[CALLS_HANDLES];
    struct moment now;
    int64_t io_ns;
    unsigned components; /* the OPEN_BY flags so far */
};

static bool is_before(struct moment a, struct moment b)
{
    return a.job != b.job ? a.job < b.job : a.meetings < b.meetings;
}

static size_t touch(struct summing *sum, const char *path, int64_t found)
{
    size_t place = map_add(&sum->places, path, sum->path_count);
    if (place == sum->path_count)
        APPEND(sum->paths, sum->path_count)->path = intern(path);
    struct path_history *is = &sum->paths[place];
    if (found != FOUND_UNKNOWN && (!is->touched || is_before(sum->now, is->first))) {
        is->first = sum->now;
        is->found = found;
        is->touched = true;
    }
    return place;
}

static void change(struct summing *sum, struct path_history *is, const char *host)
{
    if (!is->written || is_before(sum->now, is->first_change))
        is->first_change = sum->now;
    if (!is_before(sum->now, is->changed))
        is->changed = sum->now;
    is->gone &= is_before(sum->now, is->removed);
    if (is->remover == sum->activity->rank_count + 1 || is_before(is->removed, sum->now))
        is->remover = 0;
    is->written = true;
    strings_add_once(&is->hosts, host ? host : "");
}

static void take_away(struct summing *sum, struct path_history *is)
{
    is->replaced = true;
    is->gone |= !is_before(sum->now, is->changed);
    if (!is_before(sum->now, is->changed))
        is->remover = sum->activity->rank_count + 1;
    if (!is_before(sum->now, is->removed))
        is->removed = sum->now;
}

static void sum_open(struct summing *sum, const struct call_reader *reader)
{
    const struct recorded_call *call = &reader->call;
    size_t place = sum->of_handle[call->handle] = touch(sum, reader->handle->path, call->offset);
    sum->handle_wrote[call->handle] = false;
    sum->components |= (unsigned)call->flags & (OPEN_BY_OMPIO | OPEN_BY_ROMIO);
    sum->activity->io_chosen |= (call->flags & OPEN_IO_CHOSEN) != 0;
    sum->paths[place].replaced |= (call->flags & OPEN_TRUNCATES) != 0;
    if (call->flags & OPEN_TRUNCATES ||
        (call->flags & OPEN_CREATES && call->offset == FOUND_ABSENT))
        change(sum, &sum->paths[place], reader->host);
}

static void sum_rename(struct summing *sum, const struct call_reader *reader)
{
    size_t from = touch(sum, reader->paths[reader->call.path], reader->call.offset);
    size_t to = touch(sum, reader->paths[reader->call.count], FOUND_ABSENT);
    take_away(sum, &sum->paths[from]);
    sum->paths[to].replaced = true;
    change(sum, &sum->paths[to], reader->host);
}

/* netCDF looks for the signature of a format even in a file that it is about to replace. */
static bool reads_signature(const struct recorded_call *call, int64_t bytes)
{
    enum { SIGNATURE_BYTES = 8 };
    return call->flags & TRAIT_IN_LIBRARY && bytes <= SIGNATURE_BYTES;
}

static void sum_use(struct summing *sum, const struct call_reader *reader)
{
    const struct recorded_call *call = &reader->call;
    struct path_history *is = &sum->paths[sum->of_handle[call->handle]];
    int64_t bytes = call_moves_data(call) ? file_ends_moved(&sum->ends, reader) : 0;
    int64_t *total = call_writes(call) ? &sum->activity->bytes_written : &sum->activity->bytes_read;
    *total = size_add(*total, bytes);
    if (call_resizes(call) || (bytes && call_writes(call))) {
        is->replaced |= call_resizes(call) && !call->offset && !call->count;
        if (!sum->handle_wrote[call->handle])
            change(sum, is, reader->host);
        sum->handle_wrote[call->handle] = true;
    } else if (bytes && !reads_signature(call, bytes) &&
               (!is->has_read || is_before(sum->now, is->read)) &&
               !(is->replaced && is->written && !is_before(sum->now, is->first_change))) {
        is->read = sum->now;
        is->has_read = true;
    }
    if (call->op == OP_MPI_CLOSE && reader->handle->flags & OPEN_DELETE_ON_CLOSE)
        take_away(sum, is);
}

static void sum_call(void *state, const struct call_reader *reader)
{
    struct summing *sum = state;
    const struct recorded_call *call = &reader->call;
    sum->io_ns += call->library_ns;
    if (call->op != OP_MEET || call->flags & TRAIT_IN_LIBRARY)
        sum->io_ns += call->own_ns;
    if (call->op == OP_MEET && call->group == GROUP_WORLD)
        sum->now.meetings = size_add(sum->now.meetings, call->count);
    if (call->outcome != OUTCOME_DONE || call->op == OP_MEET || call->op == OP_MPI_WAIT)
        return;
    if (call_opens(call)) {
        file_ends_note(&sum->ends, reader);
        sum_open(sum, reader);
    } else if (call->op == OP_POSIX_RENAME) {
        sum_rename(sum, reader);
    } else if (call_removes(call)) {
        size_t place = touch(sum, reader->paths[call->path], call->offset);
        take_away(sum, &sum->paths[place]);
    } else {
        sum_use(sum, reader);
    }
}

static void sum_rank(void *state, const struct call_reader *reader, size_t job)
{
    struct summing *sum = state;
    struct activity *activity = sum->activity;
    *APPEND(activity->ranks, activity->rank_count) = (struct rank_activity){
        (int)job,
        (int)reader->rank,
        (int)reader->ranks,
        intern(reader->host),
        (double)sum->io_ns / 1e9,
        .finished = reader->ending && !*reader->ending,
        .obstacle = reader->ending && *reader->ending ? intern(reader->ending) : NULL,
        .failure = failed_call_describe(reader),
        .only_waited = reader->failure.outcome == OUTCOME_UNFINISHED && !reader->failure.code};
}

static void begin_rank(void *state, size_t job)
{
    struct summing *sum = state;
    sum->now = (struct moment){job, 0};
    sum->io_ns = 0;
}

static void sum_jobs(struct activity *activity)
{
    activity->complete = activity->rank_count > 0 && !activity->silent;
    for (size_t first = 0, past = 0; first < activity->rank_count; first = past) {
        double slowest = 0;
        for (;
             past < activity->rank_count && activity->ranks[past].job == activity->ranks[first].job;
             past++) {
            slowest = fmax(slowest, activity->ranks[past].io_s);
            activity->complete &= activity->ranks[past].finished;
        }
        activity->complete &= past - first == (size_t)activity->ranks[first].ranks;
        activity->io_s += slowest;
    }
}

static void list_written(struct summing *sum)
{
    struct activity *activity = sum->activity;
    for (size_t i = 0; i < sum->path_count; i++) {
        struct path_history *is = &sum->paths[i];
        bool had_contents = is->touched && is->found > 0;
        bool read_old = is->has_read && !(is->replaced && is_before(is->first_change, is->read));
        if (is->written && !is->gone)
            *APPEND(activity->files, activity->file_count) =
                (struct written_file){is->path, is->hosts, had_contents && !is->replaced,
                                      had_contents && read_old, is->remover > 0};
        else
            strings_free(&is->hosts);
    }
}

int activity_read(const char *folder, struct activity *activity, struct problem *problem)
{
    *activity = (struct activity){0};
    if (seal_processes(folder, &activity->silent, problem))
        return -1;
    struct strings jobs = jobs_list(folder);
    struct summing *sum = xcalloc(1, sizeof *sum);
    sum->activity = activity;
    int result =
        jobs_visit(&jobs, (struct call_visitor){begin_rank, sum_call, sum_rank, sum}, problem);
    sum_jobs(activity);
    list_written(sum);
    activity->io_used = sum->components == OPEN_BY_OMPIO   ? "ompio"
                        : sum->components == OPEN_BY_ROMIO ? "romio"
                                                           : NULL;
    free(sum->paths);
    map_free(&sum->places);
    file_ends_free(&sum->ends);
    free(sum);
    strings_free(&jobs);
    return result;
}

void activity_free(struct activity *activity)
{
    for (size_t i = 0; i < activity->file_count; i++)
        strings_free(&activity->files[i].hosts);
    free(activity->files);
    free(activity->ranks);
}

static bool fail_alike(const struct rank_activity *a, const struct rank_activity *b)
{
    return a->job == b->job && a->failure == b->failure;
}

/* "Ranks 0, 2-5" */
static void add_ranks(struct text *text, const struct rank_activity *first,
                      const struct rank_activity *end)
{
    struct text list = {0};
    size_t count = 0;
    for (const struct rank_activity *is = first, *last; is < end; is = last + 1) {
        for (last = is;
             last + 1 < end && fail_alike(last, last + 1) && last[1].rank == last->rank + 1;)
            last++;
        if (!fail_alike(is, first))
            continue;
        text_separate(&list, ", ");
        text_printf(&list, last > is ? "%d-%d" : "%d", is->rank, last->rank);
        count += (size_t)(last - is) + 1;
    }
    text_printf(text, "Rank%s %s", count > 1 ? "s" : "", text_string(&list));
    text_free(&list);
}

struct strings activity_failures(const struct activity *activity)
{
    enum { MOST_TOLD = 8 };
    struct strings sentences = {0}, told = {0};
    for (int waiting = 0; activity->rank_count && waiting < 2; waiting++) {
        const struct rank_activity *end = activity->ranks + activity->rank_count;
        for (const struct rank_activity *is = activity->ranks; is < end && told.count < MOST_TOLD;
             is++) {
            const char *key = is->failure ? intern_format("%d %s", is->job, is->failure) : NULL;
            if (!key || is->only_waited != waiting || strings_contain(&told, key))
                continue;
            struct text sentence = {0};
            add_ranks(&sentence, is, end);
            if (end[-1].job)
                text_printf(&sentence, " of job %d", is->job + 1);
            strings_printf(&sentences, "%s %s.", sentence.data, is->failure);
            strings_add(&told, key);
            text_free(&sentence);
        }
    }
    strings_free(&told);
    return sentences;
}
