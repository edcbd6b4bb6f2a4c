#include "bench/tools/record/trace_notes.h"

#include "bench/case/params/mapping.h"
#include "bench/case/yaml/document.h"
#include "bench/tools/record/folder.h"
#include "bench/tools/record/runs.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/replay/note.h"

#include <inttypes.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define MOST_STEPS INT64_C(4000000000)
#define LARGEST_NUMBER (INT64_C(1) << 56)
enum { MOST_RANKS = 1 << 22, LARGEST_ELEMENT = 1 << 30, SHORTEST_PAUSE_NS = 1000000 };
enum { USUAL_ATTRIBUTE_BYTES = 64 }; /* the notes have no size for those of HDF5 */
enum { HDF5_SHUFFLE = 2, HDF5_DEFLATE = 1, HDF5_SZIP = 4, HDF5_FIRST_PLUGIN = 256 };

/* A long run's transfers are only counted past this many, which the ranks share. Each rank still
 * has some, and so has each of its variables. */
enum { KEPT_TRANSFERS = 1 << 17, KEPT_FOR_RANK = 4096, KEPT_FOR_VARIABLE = 64 };

struct note {
    const int64_t *numbers;
    size_t count;
    const char *text;
};

struct queued {
    size_t variable, index;
    enum direction direction;
};

struct noted_file {
    size_t session, opening;
    struct queued *queued;       /* transfers that no wait has followed yet */
    size_t queued_count, pauses; /* the latter with those since the last transfer */
    int64_t collective_calls;
    int64_t variable_id; /* the latest, which is most likely the next */
    size_t variable;     /* its place, plus 1 */
    enum direction latest;
    bool gives_pauses;
};

struct note_taker {
    struct trace *trace;
    bool started, ended;
    int rank, ranks;
    struct noted_file *files;
    size_t file_count;
    int64_t transfers;
    struct noted_region *region; /* the latest */
};

static bool within(int64_t number, int64_t least, int64_t most)
{
    return number >= least && number <= most;
}

static bool is_element(int64_t number)
{
    return number >= 0 && element_bytes(number) <= LARGEST_ELEMENT;
}

struct key {
    char text[48];
};

static struct key key_of(size_t owner, int64_t id)
{
    struct key key;
    snprintf(key.text, sizeof key.text, "%zx %" PRIx64, owner, (uint64_t)id);
    return key;
}

static bool is_raw(enum noted_api api)
{
    return api == NOTED_MPIIO || api == NOTED_POSIX;
}

static bool read_process(struct note_taker *taker, const struct note *note, struct noted_file *file)
{
    (void)file;
    const int64_t *is = note->numbers;
    struct trace *trace = taker->trace;
    if (!within(is[1], 1, MOST_RANKS) || !within(is[0], 0, is[1] - 1))
        return false;
    taker->rank = (int)is[0];
    taker->ranks = (int)is[1];
    trace->ranks = (int)size_max(trace->ranks, is[1]);
    map_add(&trace->hosts, note->text, 0);
    return taker->started = true;
}

static bool read_component(struct note_taker *taker, const struct note *note,
                           struct noted_file *file)
{
    (void)file;
    taker->trace->component = intern(note->text);
    return true;
}

/* The nth time that each member opens a path in the same way, they open it together. */
static size_t find_session(struct trace *trace, const struct session *like, int member)
{
    char *kind = xformat("%d %d %d %d %s", like->api, like->members, like->alone, like->read_only,
                         like->alone ? path_without_numbers(like->path) : like->path);
    char *own = xformat("%d %s", member, kind);
    size_t known = trace->opening_counters.count;
    size_t counter = map_add(&trace->opening_counters, own, known);
    if (counter == known)
        *APPEND(trace->openings_so_far, known) = 0;
    char *nth = xformat("%zu %s", trace->openings_so_far[counter]++, kind);
    size_t place = map_add(&trace->session_places, nth, trace->session_count);
    if (place == trace->session_count)
        *APPEND(trace->sessions, trace->session_count) = *like;
    free(kind);
    free(own);
    free(nth);
    return place;
}

static struct noted_variable *add_variable(struct trace *trace, size_t place, int64_t id)
{
    struct session *session = &trace->sessions[place];
    size_t index =
        map_add(&trace->variable_places, key_of(place, id).text, session->variable_count);
    return index < session->variable_count ? NULL
                                           : APPEND(session->variables, session->variable_count);
}

static bool read_open(struct note_taker *taker, const struct note *note, struct noted_file *file)
{
    const int64_t *is = note->numbers;
    if (is[0] != (int64_t)taker->file_count || !within(is[1], 0, NOTED_APIS - 1) ||
        !within(is[3], 0, MOST_RANKS) || !within(is[2], 0, size_max(is[3] - 1, 0)))
        return false;
    bool alone = is[3] <= 1;
    int member = alone ? taker->rank : (int)is[2];
    struct session like = {.path = intern(note->text),
                           .hints = "",
                           .api = (enum noted_api)is[1],
                           .members = alone ? taker->ranks : (int)is[3],
                           .alone = alone,
                           .serial = is[3] == 0,
                           .alignment = is[4],
                           .collective_metadata = is[5] != 0,
                           .read_only = is[6] != 0};
    file = APPEND(taker->files, taker->file_count);
    file->session = find_session(taker->trace, &like, member);
    struct session *session = &taker->trace->sessions[file->session];
    session->several_files |= session->path != like.path;
    file->opening = session->opening_count;
    APPEND(session->openings, session->opening_count)->member = member;
    if (is_raw(like.api))
        add_variable(taker->trace, file->session, 0);
    return true;
}

/* The first member's hints stand for all. One that a config would refuse is passed over. */
static bool read_hint(struct note_taker *taker, const struct note *note, struct noted_file *file)
{
    struct session *session = &taker->trace->sessions[file->session];
    const char *value = strchr(note->text, '=');
    if (file->opening || !value || note->text[utf8_span(note->text)])
        return true;
    const char *key = intern_format("%.*s", (int)(value++ - note->text), note->text);
    if (!*key || !*value || strpbrk(key, " \t") || strlen(key) >= MPI_MAX_INFO_KEY ||
        strlen(value) >= MPI_MAX_INFO_VAL)
        return true;
    struct text hint = {0};
    mapping_add(&hint, key, value);
    session->hints = mapping_overlay(session->hints, hint.data);
    text_free(&hint);
    return true;
}

static bool read_variable(struct note_taker *taker, const struct note *note,
                          struct noted_file *file)
{
    static const char *const modes[] = {NULL, "bitgroom", "granularbr", "bitround"};
    const int64_t *is = note->numbers;
    int64_t dims = (int64_t)(note->count - 7) / 2;
    bool sound = dims <= NOTES_MAX_DIMS && is_element(is[2]) && within(is[4], -1, dims - 1);
    for (size_t i = 7; i < note->count; i++)
        sound &= within(is[i], 0, LARGEST_NUMBER);
    if (!sound || is_raw(taker->trace->sessions[file->session].api))
        return false;
    struct noted_variable *variable = add_variable(taker->trace, file->session, is[1]);
    if (!variable)
        return true;
    *variable = (struct noted_variable){.name = intern(note->text),
                                        .element = is[2],
                                        .fill = is[3] & VARIABLE_FILLS,
                                        .is_coordinate = is[3] & VARIABLE_IS_COORDINATE,
                                        .unlimited_axis = (int)is[4],
                                        .dims = (int)dims};
    if (within(is[5], 1, COUNT_OF(modes) - 1) && within(is[6], 1, 52))
        variable->quantize = intern_format("%s:%" PRId64, modes[is[5]], is[6]);
    for (int axis = 0; axis < dims; axis++) {
        variable->size[axis] = is[7 + 2 * axis];
        variable->chunk[axis] = is[8 + 2 * axis];
    }
    return true;
}

static bool find_variable(const struct note_taker *taker, const struct note *note,
                          struct noted_file *file, size_t *index)
{
    if (file->variable && file->variable_id == note->numbers[1])
        *index = file->variable - 1;
    else if (!map_find(&taker->trace->variable_places, key_of(file->session, note->numbers[1]).text,
                       index))
        return false;
    file->variable_id = note->numbers[1];
    file->variable = *index + 1;
    return true;
}

/* A case has one filter: the first that compresses. */
static bool read_filter(struct note_taker *taker, const struct note *note, struct noted_file *file)
{
    size_t index;
    if (!find_variable(taker, note, file, &index))
        return false;
    struct noted_variable *variable = &taker->trace->sessions[file->session].variables[index];
    struct filter_stage stage = {.id = (unsigned)note->numbers[2]};
    for (size_t i = 3; i < note->count && stage.value_count < FILTER_MAX_VALUES; i++)
        stage.values[stage.value_count++] = (unsigned)note->numbers[i];
    if (stage.id == HDF5_SHUFFLE) {
        variable->filter.shuffle =
            variable->filter.shuffle ? variable->filter.shuffle : SHUFFLE_BYTE;
    } else if (stage.id != HDF5_DEFLATE && stage.id != HDF5_SZIP &&
               !within(stage.id, HDF5_FIRST_PLUGIN, UINT16_MAX)) {
        variable->other_filters = true;
    } else {
        struct filter filter = filter_from_stage(&stage);
        filter.shuffle = filter.shuffle ? filter.shuffle : variable->filter.shuffle;
        if (!variable->filter.codec)
            variable->filter = filter;
        variable->other_filters |= variable->filter.codec != filter.codec;
    }
    return true;
}

static bool read_region(struct note_taker *taker, const struct note *note, struct noted_file *file)
{
    (void)file;
    struct trace *trace = taker->trace;
    for (size_t i = 1; i < note->count; i++)
        if (!within(note->numbers[i], -LARGEST_NUMBER, LARGEST_NUMBER))
            return true;
    struct noted_region *region = trace_region(trace, *note->numbers, true);
    if (region->count)
        return true;
    region->count = note->count - 1;
    region->numbers = trace_allocate(trace, region->count, sizeof *region->numbers);
    memcpy(region->numbers, note->numbers + 1, region->count * sizeof *region->numbers);
    return true;
}

static struct noted_region *find_region(struct note_taker *taker, int64_t id)
{
    if (!taker->region || taker->region->id != id)
        taker->region = trace_region(taker->trace, id, false);
    return taker->region;
}

/* Adds it to its opening's last, if there is no room for more. POSIX files have no model. */
static bool only_count(struct note_taker *taker, const struct session *session,
                       const struct noted_variable *variable, struct transfer_list *list,
                       const struct noted_transfer *is)
{
    size_t own = session->api == NOTED_POSIX ? 1 : KEPT_FOR_VARIABLE;
    bool has_room = session->api != NOTED_POSIX &&
                    is->order < size_max(KEPT_TRANSFERS / taker->ranks, KEPT_FOR_RANK);
    if (has_room || list->count < own || list->items[list->count - own].member != is->member)
        return false;
    const struct slab_bounds *bounds =
        variable->name ? slab_bounds(taker->trace, is->region, variable->dims) : NULL;
    struct noted_transfer *last = &list->items[list->count - 1];
    last->later_calls++;
    last->later_bytes =
        size_add(last->later_bytes,
                 bounds ? size_mul(bounds->elements, element_bytes(variable->element)) : is->bytes);
    return true;
}

static bool read_transfer(struct note_taker *taker, const struct note *note,
                          struct noted_file *file)
{
    const int64_t *is = note->numbers;
    struct session *session = &taker->trace->sessions[file->session];
    size_t index;
    if (!find_variable(taker, note, file, &index) ||
        !within(is[3], -LARGEST_NUMBER, LARGEST_NUMBER) || !within(is[4], 0, LARGEST_NUMBER) ||
        !within(is[5], 0, LARGEST_NUMBER) || !is_element(is[7]))
        return false;
    file->latest = is[6] & CALL_WRITES ? WRITING : READING;
    struct transfer_list *list = &session->variables[index].transfers[file->latest];
    /* Until trace_finish, the member is the place of the opening. */
    struct noted_transfer transfer = {.region = find_region(taker, is[2]),
                                      .shift = is[3],
                                      .position = is[4],
                                      .bytes = is[5],
                                      .memory_element = is[7],
                                      .order = taker->transfers++,
                                      .member = (int)file->opening,
                                      .flags = (unsigned)is[6]};
    transfer.collective_call = is[6] & CALL_COLLECTIVE ? ++file->collective_calls : 0;
    if (only_count(taker, session, &session->variables[index], list, &transfer))
        return true;
    if (is[6] & CALL_QUEUED)
        *APPEND(file->queued, file->queued_count) =
            (struct queued){index, list->count, file->latest};
    *APPEND(list->items, list->count) = transfer;
    return true;
}

static bool read_call(struct note_taker *taker, const struct note *note, struct noted_file *file)
{
    const int64_t *is = note->numbers;
    struct session *session = &taker->trace->sessions[file->session];
    struct opening *opening = &session->openings[file->opening];
    if (!within(is[1], 0, ROLES - 1) || is[4] < 0)
        return false;
    enum role role = (enum role)is[1];
    opening->closed |= role == ROLE_CLOSE;
    session->seeks_end |= session->api == NOTED_MPIIO && is[2] & CALL_SEEKS_END;
    *(role == ROLE_MOVE || role == ROLE_WAIT ? &opening->moving_s[file->latest]
                                             : &opening->other_s) += (double)is[4] / 1e9;
    if (role == ROLE_OPEN)
        opening->pause_before_s = (double)size_max(is[3], 0) / 1e9;
    else if (is[3] >= SHORTEST_PAUSE_NS && file->gives_pauses)
        *APPEND(session->pauses_s, file->pauses) = (double)is[3] / 1e9;
    if (role == ROLE_MOVE && (file->gives_pauses || !session->has_transfers)) {
        session->has_transfers = file->gives_pauses = true;
        session->pause_count = file->pauses;
    }
    if (role == ROLE_ATTRIBUTE && opening->calls[ROLE_MOVE]) {
        opening->late_attributes++;
        opening->late_bytes +=
            note->count > 5 && within(is[5], 1, INT32_MAX) ? is[5] : USUAL_ATTRIBUTE_BYTES;
    }
    opening->calls[role]++;
    if (role != ROLE_WAIT || !file->queued_count)
        return true;
    /* In PnetCDF, the wait decides whether the requests are collective. */
    opening->waits_with_work++;
    for (const struct queued *one = file->queued; one < file->queued + file->queued_count; one++)
        session->variables[one->variable].transfers[one->direction].items[one->index].flags |=
            (unsigned)is[2] & CALL_COLLECTIVE;
    free(file->queued);
    file->queued = NULL;
    file->queued_count = 0;
    return true;
}

static bool read_uncounted(struct note_taker *taker, const struct note *note,
                           struct noted_file *file)
{
    (void)file;
    strings_add_once(&taker->trace->uncounted, note->text);
    return true;
}

static bool read_name(struct note_taker *taker, const struct note *note, struct noted_file *file)
{
    struct session *session = &taker->trace->sessions[file->session];
    size_t index;
    if (is_raw(session->api) || !find_variable(taker, note, file, &index))
        return false;
    session->variables[index].name = intern(note->text);
    return true;
}

static bool read_end(struct note_taker *taker, const struct note *note, struct noted_file *file)
{
    (void)file;
    if (*note->text)
        strings_add_once(&taker->trace->obstacles, note->text);
    return taker->ended = true;
}

const char *note_taker_add(struct note_taker *taker, int64_t kind, const int64_t *numbers,
                           size_t count, const char *text)
{
    static const struct {
        bool (*read)(struct note_taker *, const struct note *, struct noted_file *);
        size_t least_numbers;
        bool names_file;
        const char *fault;
    } kinds[NOTE_STEP] = {
        [NOTE_PROCESS] = {read_process, 2, false, "the process has no valid rank"},
        [NOTE_COMPONENT] = {read_component, 0, false, NULL},
        [NOTE_OPEN] = {read_open, 7, false, "an opening has no valid number, library or ranks"},
        [NOTE_HINT] = {read_hint, 1, true, NULL},
        [NOTE_VARIABLE] = {read_variable, 7, true, "a variable has no valid type or shape"},
        [NOTE_FILTER] = {read_filter, 3, true, "a filter has no variable"},
        [NOTE_REGION] = {read_region, 2, false, NULL},
        [NOTE_TRANSFER] = {read_transfer, 8, true, "a transfer has no variable, or no valid place"},
        [NOTE_CALL] = {read_call, 5, true, "a call has no valid role or time"},
        [NOTE_END] = {read_end, 0, false, NULL},
        [NOTE_UNCOUNTED] = {read_uncounted, 0, false, NULL},
        [NOTE_NAME] = {read_name, 2, true, "a name has no variable"},
    };
    if (!within(kind, 0, NOTE_STEP - 1))
        return "a note is of no known kind";
    if (count < kinds[kind].least_numbers)
        return "a note has too few numbers";
    if (taker->started == (kind == NOTE_PROCESS))
        return "the process is not named once, at the start";
    if (kinds[kind].names_file && !within(*numbers, 0, (int64_t)taker->file_count - 1))
        return "a note is on a file that was not opened";
    struct noted_file *file = kinds[kind].names_file ? &taker->files[*numbers] : NULL;
    return kinds[kind].read(taker, &(struct note){numbers, count, text}, file) ? NULL
                                                                               : kinds[kind].fault;
}

struct note_taker *note_taker_create(struct trace *trace)
{
    struct note_taker *taker = xcalloc(1, sizeof *taker);
    taker->trace = trace;
    return taker;
}

void note_taker_free(struct note_taker *taker)
{
    for (size_t i = 0; taker && i < taker->file_count; i++)
        free(taker->files[i].queued);
    if (taker)
        free(taker->files);
    free(taker);
}

/* The latest steps, in a ring. */
struct step_history {
    int64_t steps[CALLS_LONGEST_PERIOD][CALL_NUMBERS];
    int64_t count, shift;
};

static int64_t *next_step(struct step_history *history)
{
    return history->steps[history->count % CALLS_LONGEST_PERIOD];
}

/* Of the one at next_step. */
static const char *take_step(struct note_taker *taker, struct step_history *history)
{
    enum { SHIFT = 3, PAUSE = 3, TIME = 4, MOST = CALL_NUMBERS - STEP_OWN };
    const int64_t *step = next_step(history);
    int64_t own[MOST];
    memcpy(own, step + STEP_OWN, sizeof own);
    history->count++;
    if (step[STEP_KIND] == NOTE_TRANSFER) {
        history->shift = own[SHIFT] = (int64_t)((uint64_t)history->shift + (uint64_t)own[SHIFT]);
    } else if (step[STEP_KIND] == NOTE_CALL) {
        own[PAUSE] = step[STEP_PAUSE];
        own[TIME] = step[STEP_TIME];
    } else {
        return "a step is neither a call nor a transfer";
    }
    return note_taker_add(taker, step[STEP_KIND], own, MOST, "");
}

static const char *take_repeat(struct note_taker *taker, struct step_history *history,
                               const struct note_stream *note)
{
    int64_t period = note->count >= 2 ? note->numbers[0] : 0, count = period ? note->numbers[1] : 0;
    if (!within(period, 1, size_min(history->count, CALLS_LONGEST_PERIOD)) || count < 1 ||
        (int64_t)note->count != 2 + STEP_KIND * size_min(period, count))
        return "a repetition does not fit the steps before it";
    if (count >
        (taker->trace->most_repeats ? taker->trace->most_repeats : MOST_STEPS) - history->count)
        return "it has more steps than a rank may have";
    const char *fault = NULL;
    for (int64_t i = 0; !fault && i < count; i++) {
        int64_t *step = next_step(history), place = i % period;
        memmove(step, history->steps[(history->count - period) % CALLS_LONGEST_PERIOD],
                sizeof *history->steps);
        for (int time = 0; time < STEP_KIND; time++)
            step[time] =
                note->numbers[2 + STEP_KIND * place + time] / divide_up(count - place, period);
        fault = take_step(taker, history);
    }
    return fault;
}

static const char *take_note(struct note_taker *taker, struct step_history *history,
                             const struct note_stream *note)
{
    if (note->kind == NOTE_REPEAT)
        return take_repeat(taker, history, note);
    if (note->kind != NOTE_STEP)
        return note_taker_add(taker, note->kind, note->numbers, note->count,
                              text_string(&note->text));
    for (size_t i = 0; i < CALL_NUMBERS; i++)
        next_step(history)[i] = i < note->count ? note->numbers[i] : 0;
    return take_step(taker, history);
}

static int take_notes(struct note_taker *taker, struct note_stream *notes, struct problem *problem)
{
    struct step_history *history = xcalloc(1, sizeof *history);
    const char *fault = NULL;
    int got = 0;
    while (!fault && (got = note_stream_next(notes, problem)) > 0)
        fault = take_note(taker, history, notes);
    free(history);
    return fault ? FAIL(problem, "%s", fault) : got;
}

int trace_add_file(struct trace *trace, const char *path, struct problem *problem)
{
    struct note_stream notes;
    struct note_taker *taker = note_taker_create(trace);
    int result = note_stream_open(&notes, path, NOTES_MAGIC, problem);
    if (result == 0 && (result = take_notes(taker, &notes, problem)))
        problem_prefix(problem, "%s is damaged at byte %" PRId64 ": ", path, notes.start);
    trace->processes++;
    trace->unfinished += !taker->ended;
    note_stream_close(&notes);
    note_taker_free(taker);
    return result;
}

int trace_add_folder(struct trace *trace, const char *folder, struct problem *problem)
{
    struct strings names = names_in_folder(folder, NOTES_NAME_PATTERN);
    int result = 0;
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = trace_add_file(trace, intern_format("%s/%s", folder, names.items[i]), problem);
    strings_free(&names);
    return result;
}
