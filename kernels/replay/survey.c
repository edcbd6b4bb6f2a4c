#include "kernels/replay/survey.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/replay/file_ends.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* Pauses are cut to a power of two, of about a second at most, such that a rank's pauses take no
 * longer than the I/O, or than FREE_PAUSE_NS. */
enum { PAUSE_STEPS = 31, FREE_PAUSE_NS = 250000000 };
enum { MOST_ROUNDS = 16 };

/* What the members of a group have in common. */
struct group_tally {
    int64_t members, seen;
    int64_t least_calls, most_calls, least_meetings;
    int64_t allowed_calls; /* by the round before */
    uint64_t hash;
};

struct first_touch {
    int64_t epoch, latest_rank;
};

struct survey {
    struct replay_index *index;
    struct first_touch *touches; /* by file */
    struct file_ends ends;
    struct map hosts, group_numbers;
    struct group_tally *groups;
    size_t group_count;
    int64_t ranks;
    int64_t kept_ns[PAUSE_STEPS], longer[PAUSE_STEPS]; /* the worst rank's, for each cut */
};

struct rank_tally {
    struct survey *survey;
    struct call_reader reader;
    int64_t rank, epoch, io_ns, held_bytes;
    struct {
        size_t number; /* in the survey, plus 1 */
        int64_t calls, meetings;
    } groups[CALLS_GROUPS];
    size_t files[CALLS_HANDLES];
    int64_t request_bytes[CALLS_REQUESTS];
    /* By the least power of two that a pause does not exceed. */
    int64_t pauses[PAUSE_STEPS + 1], pause_ns[PAUSE_STEPS + 1];
};

static size_t file_number(struct rank_tally *own, const char *path)
{
    struct replay_index *index = own->survey->index;
    size_t count = index->file_count, number = map_add(&index->numbers, path, count);
    if (number == count) {
        strings_add(&index->paths, path);
        *APPEND(own->survey->touches, count) = (struct first_touch){INT64_MAX, -1};
        *APPEND(index->files, index->file_count) =
            (struct indexed_file){.family = (int64_t)number,
                                  .first_rank = own->rank,
                                  .last_write = -1,
                                  .found = FOUND_ABSENT,
                                  .read_first = FARTHEST_BYTE};
    }
    if (index->files[number].first_rank != own->rank)
        index->files[number].uses |= USE_SEVERAL_RANKS;
    return number;
}

/* The earliest call says what was there before. Of those in one epoch, any may have seen what
 * another has just made. */
static size_t touch(struct rank_tally *own, int64_t slot, int64_t found)
{
    size_t number = file_number(own, own->reader.paths[slot]);
    struct first_touch *first = &own->survey->touches[number];
    struct indexed_file *file = &own->survey->index->files[number];
    if (found != FOUND_UNKNOWN && first->latest_rank != own->rank && own->epoch <= first->epoch) {
        file->found = own->epoch < first->epoch ? found : size_min(found, file->found);
        first->epoch = own->epoch;
    }
    first->latest_rank = own->rank;
    return number;
}

static void change(const struct rank_tally *own, size_t number, int64_t bytes)
{
    struct indexed_file *file = &own->survey->index->files[number];
    file->uses |= USE_CHANGED;
    if (!call_removes(&own->reader.call))
        file->last_write = size_max(file->last_write, own->epoch);
    file->most_bytes = size_max(file->most_bytes, bytes);
}

static int64_t family_of(struct indexed_file *files, int64_t number)
{
    while (files[number].family != number)
        number = files[number].family = files[files[number].family].family;
    return number;
}

static void tally_rename(struct rank_tally *own)
{
    const struct recorded_call *call = &own->reader.call;
    size_t from = touch(own, call->path, call->offset), to = touch(own, call->count, FOUND_ABSENT);
    struct indexed_file *files = own->survey->index->files;
    int64_t a = family_of(files, (int64_t)from), b = family_of(files, (int64_t)to);
    files[size_max(a, b)].family = size_min(a, b);
    change(own, to, size_max(files[from].most_bytes, files[from].found));
}

static void tally_open(struct rank_tally *own)
{
    const struct recorded_call *call = &own->reader.call;
    bool missed = call->outcome == OUTCOME_FAILED && call->offset < 0;
    if (call->outcome == OUTCOME_FAILED && call->op == OP_POSIX_OPEN)
        return;
    file_ends_note(&own->survey->ends, &own->reader);
    size_t number = own->files[call->handle] =
        missed ? file_number(own, own->reader.handle->path) : touch(own, call->path, call->offset);
    own->survey->index->files[number].uses |= (call->op == OP_MPI_OPEN ? USE_MPIIO : 0) |
                                              (call->flags & TRAIT_IN_LIBRARY ? USE_LIBRARY : 0);
    if (call->flags & (OPEN_CREATES | OPEN_TRUNCATES | OPEN_DELETE_ON_CLOSE))
        change(own, number, 0);
}

static void tally_transfer(struct rank_tally *own)
{
    const struct call_reader *reader = &own->reader;
    const struct recorded_call *call = &reader->call;
    struct replay_totals *totals = &own->survey->index->totals;
    struct indexed_file *file = &own->survey->index->files[own->files[call->handle]];
    int64_t bytes = call_reader_moved(reader), first, past;
    int64_t moved = file_ends_moved(&own->survey->ends, reader);
    call_reader_span(reader, &first, &past);
    file->moved_bytes = size_add(file->moved_bytes, moved);
    if (call->flags & TRAIT_COLLECTIVE && !(call->flags & TRAIT_NONBLOCKING))
        file->uses |= USE_COLLECTIVE;
    if (call->flags & TRAIT_SHARED_POINTER) {
        file->uses |= USE_SHARED_POINTER;
        past = size_min(size_add(past, file->moved_bytes), FARTHEST_BYTE);
    }
    if (call_writes(call)) {
        file->uses |= USE_WRITTEN;
        change(own, own->files[call->handle], past);
    } else if (bytes) {
        file->read_first = size_min(file->read_first, first);
        file->read_past = size_max(file->read_past, past);
    }
    int64_t *total = call_writes(call) ? &totals->written_bytes : &totals->read_bytes;
    *total = size_add(*total, moved);
    totals->buffer_bytes = size_max(totals->buffer_bytes, size_add(own->held_bytes, bytes));
    if (call_has_request(call))
        own->held_bytes = size_add(own->held_bytes, own->request_bytes[call->request] = bytes);
}

static void tally_files(struct rank_tally *own)
{
    const struct recorded_call *call = &own->reader.call;
    bool failed = call->outcome == OUTCOME_FAILED;
    if (call_opens(call))
        tally_open(own);
    else if (call_moves_data(call))
        tally_transfer(own);
    else if (call->op == OP_MPI_WAIT)
        own->held_bytes -= own->request_bytes[call->request];
    else if (call_resizes(call))
        change(own, own->files[call->handle], call->offset + call->count);
    else if (call->op == OP_POSIX_RENAME && !failed)
        tally_rename(own);
    else if (call_removes(call) && !failed)
        change(own, touch(own, call->path, call->offset), 0);
}

static void tally_times(struct rank_tally *own)
{
    const struct recorded_call *call = &own->reader.call;
    int64_t idle = call->pause_ns + call->library_ns;
    int step = 0;
    while (step < PAUSE_STEPS && idle > INT64_C(1) << step)
        step++;
    own->pauses[step]++;
    own->pause_ns[step] += idle;
    own->io_ns += call->library_ns;
    if (call->op != OP_MEET || call->flags & TRAIT_IN_LIBRARY)
        own->io_ns += call->own_ns;
}

static struct group_tally *group_of(struct rank_tally *own, int64_t slot)
{
    struct survey *survey = own->survey;
    const struct rank_group *group = &own->reader.groups[slot];
    if (!own->groups[slot].number) {
        char key[24];
        snprintf(key, sizeof key, "%llx", (unsigned long long)group->hash);
        size_t number = map_add(&survey->group_numbers, key, survey->group_count);
        if (number == survey->group_count)
            *APPEND(survey->groups, survey->group_count) = (struct group_tally){
                .members = group->members, .allowed_calls = INT64_MAX, .hash = group->hash};
        own->groups[slot].number = number + 1;
    }
    return &survey->groups[own->groups[slot].number - 1];
}

/* False for a collective call that some member does not reach. */
static bool tally_collective(struct rank_tally *own)
{
    const struct recorded_call *call = &own->reader.call;
    int64_t slot = call_reader_group(&own->reader);
    if (slot < 0 || slot == GROUP_SELF)
        return true;
    const struct group_tally *group = group_of(own, slot);
    if (call->op == OP_MEET)
        own->groups[slot].meetings = size_add(own->groups[slot].meetings, call->count);
    else if (own->groups[slot].calls == group->allowed_calls)
        return false;
    else
        own->groups[slot].calls++;
    own->epoch = own->groups[GROUP_WORLD].meetings;
    return true;
}

static int sum_up_groups(struct rank_tally *own, struct problem *problem)
{
    for (int64_t slot = 0; slot < CALLS_GROUPS; slot++) {
        const struct rank_group *members = &own->reader.groups[slot];
        if (members->numbers &&
            (members->highest >= own->survey->ranks || !rank_group_fits(members, (int)own->rank)))
            return FAIL(problem, "rank %lld has a group that is not one of its job's",
                        (long long)own->rank);
        if (!own->groups[slot].number && slot != GROUP_WORLD)
            continue;
        struct group_tally *group = group_of(own, slot);
        int64_t calls = own->groups[slot].calls, meetings = own->groups[slot].meetings;
        if (slot == GROUP_WORLD)
            group->members = own->survey->ranks;
        group->least_calls = group->seen ? size_min(group->least_calls, calls) : calls;
        group->most_calls = group->seen ? size_max(group->most_calls, calls) : calls;
        group->least_meetings = group->seen ? size_min(group->least_meetings, meetings) : meetings;
        group->seen++;
    }
    return 0;
}

static void sum_up_times(const struct rank_tally *own)
{
    struct survey *survey = own->survey;
    struct replay_totals *totals = &survey->index->totals;
    int64_t longer = own->pauses[PAUSE_STEPS], shorter_ns = 0;
    for (int step = 0; step < PAUSE_STEPS; step++)
        longer += own->pauses[step];
    for (int step = 0; step < PAUSE_STEPS; step++) {
        longer -= own->pauses[step];
        shorter_ns += own->pause_ns[step];
        survey->kept_ns[step] = size_max(survey->kept_ns[step], shorter_ns + (longer << step));
        survey->longer[step] = size_max(survey->longer[step], longer);
    }
    totals->pause_ns = size_max(totals->pause_ns, shorter_ns + own->pause_ns[PAUSE_STEPS]);
    totals->io_ns = size_max(totals->io_ns, own->io_ns);
}

static int sum_up_rank(struct rank_tally *own, int64_t calls, struct problem *problem)
{
    struct survey *survey = own->survey;
    const struct call_reader *reader = &own->reader;
    struct replay_index *index = survey->index;
    if (own->rank == 0)
        survey->ranks = size_max(reader->ranks, 1);
    if (reader->host && (reader->rank != own->rank || size_max(reader->ranks, 1) != survey->ranks))
        return FAIL(problem, CALLS_FOLDER "/%lld holds rank %lld of %lld, in a job of %lld",
                    (long long)own->rank, (long long)reader->rank, (long long)reader->ranks,
                    (long long)survey->ranks);
    size_t node = map_add(&survey->hosts, reader->host ? reader->host : "", survey->hosts.count);
    *APPEND(index->ranks, index->rank_count) =
        (struct indexed_rank){(int64_t)reader->notes.hash, calls, (int64_t)node};
    index->totals.nodes = (int64_t)survey->hosts.count;
    index->totals.incomplete_ranks += reader->notes.cut || (reader->ending && *reader->ending);
    sum_up_times(own);
    return sum_up_groups(own, problem);
}

static int tally_rank(struct rank_tally *own, const char *recording, struct problem *problem)
{
    int64_t calls = 0;
    int got;
    if (call_reader_open_rank(&own->reader, recording, own->rank, problem))
        return -1;
    while ((got = call_reader_next(&own->reader, problem)) > 0) {
        if (calls + 1 < own->reader.calls || !tally_collective(own)) {
            own->survey->index->totals.left_calls += own->reader.call.op != OP_MEET;
            continue;
        }
        calls++;
        tally_files(own);
        tally_times(own);
    }
    return got < 0 ? -1 : sum_up_rank(own, calls, problem);
}

static int tally_ranks(struct survey *survey, const char *recording, struct problem *problem)
{
    int result = 0;
    replay_index_free(survey->index);
    free(survey->touches);
    survey->touches = NULL;
    for (int64_t rank = 0; result == 0 && rank < size_max(survey->ranks, 1); rank++) {
        struct rank_tally *own = xcalloc(1, sizeof *own);
        own->survey = survey;
        own->rank = rank;
        result = tally_rank(own, recording, problem);
        call_reader_close(&own->reader);
        free(own);
    }
    return result;
}

/* Ranks that were killed stop at different calls. Ending some sooner may strand others in another
 * group, hence the rounds. */
static bool groups_agree(struct survey *survey)
{
    bool agree = true;
    for (size_t i = 0; i < survey->group_count; i++) {
        struct group_tally *group = &survey->groups[i];
        bool whole = group->seen == group->members;
        group->allowed_calls = whole ? group->least_calls : 0;
        agree &= !group->seen || group->allowed_calls == group->most_calls;
        *APPEND(survey->index->groups, survey->index->group_count) =
            (struct indexed_group){(int64_t)group->hash, whole ? group->least_meetings : 0};
        group->seen = 0;
    }
    return agree;
}

static void unite_families(struct replay_index *index)
{
    struct indexed_file *files = index->files;
    for (size_t i = 0; i < index->file_count; i++) {
        struct indexed_file *head = &files[files[i].family = family_of(files, (int64_t)i)];
        head->uses |= files[i].uses | (files[i].found > 0 && files[i].read_past ? USE_INPUT : 0);
        if (head->first_rank != files[i].first_rank)
            head->uses |= USE_SEVERAL_RANKS;
        head->last_write = size_max(head->last_write, files[i].last_write);
    }
    for (struct indexed_file *file = files; file && file < files + index->file_count; file++) {
        file->uses = files[file->family].uses;
        file->first_rank = files[file->family].first_rank;
        file->last_write = files[file->family].last_write;
        file->most_bytes = size_max(file->most_bytes, file->found);
    }
}

static void choose_longest_pause(const struct survey *survey, struct replay_totals *totals)
{
    int step = PAUSE_STEPS - 1;
    while (step > 0 && survey->kept_ns[step] > size_max(totals->io_ns, FREE_PAUSE_NS))
        step--;
    totals->longest_pause_ns = INT64_C(1) << step;
    totals->cut_pauses = survey->longer[step];
}

/* The program may have removed the file, and its folder too. The caller frees the result. */
static char *nearest_folder(const char *path, struct stat *status)
{
    char *folder = xstrdup(path);
    *status = (struct stat){0};
    for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
        *slash = '\0';
        if (stat(folder, status) == 0)
            break;
    }
    return folder;
}

/* One large input must not outweigh many outputs, so the file systems are compared first. */
static void choose_main_file(struct replay_index *index)
{
    const struct indexed_file *files = index->files;
    struct {
        int64_t moved_bytes;
        size_t busiest;
    } *systems = xcalloc(index->file_count, sizeof *systems), *most = systems;
    struct map devices = {0};
    struct stat status;
    struct statfs filesystem = {0};
    for (size_t i = 0; i < index->file_count; i++) {
        free(nearest_folder(index->paths.items[i], &status));
        size_t at = map_add(&devices, intern_format("%ju", (uintmax_t)status.st_dev), i);
        if (at == i || files[i].moved_bytes > files[systems[at].busiest].moved_bytes)
            systems[at].busiest = i;
        systems[at].moved_bytes = size_add(systems[at].moved_bytes, files[i].moved_bytes);
        most = systems[at].moved_bytes > most->moved_bytes ? &systems[at] : most;
    }
    char *folder = nearest_folder(index->paths.items[most->busiest], &status);
    index->totals.main_file = (int64_t)most->busiest;
    index->totals.filesystem = statfs(folder, &filesystem) ? 0 : (uint32_t)filesystem.f_type;
    free(folder);
    free(systems);
    map_free(&devices);
}

static int survey_in_rounds(struct survey *survey, const char *recording, struct problem *problem)
{
    for (int round = 0; round < MOST_ROUNDS; round++) {
        if (tally_ranks(survey, recording, problem))
            return -1;
        if (groups_agree(survey))
            return 0;
    }
    return FAIL(problem, "the ranks of %s do not agree on their collective calls", recording);
}

int replay_index_write(const char *recording, struct problem *problem)
{
    struct replay_index *index = xcalloc(1, sizeof *index);
    struct survey survey = {.index = index};
    int result = survey_in_rounds(&survey, recording, problem);
    if (result == 0 && !index->file_count)
        result = FAIL(problem, "%s has no call on a file that could be replayed", recording);
    if (result == 0) {
        unite_families(index);
        choose_longest_pause(&survey, &index->totals);
        choose_main_file(index);
        result = replay_index_save(index, recording, problem);
    }
    replay_index_free(index);
    free(index);
    free(survey.touches);
    free(survey.groups);
    file_ends_free(&survey.ends);
    map_free(&survey.hosts);
    map_free(&survey.group_numbers);
    return result;
}
