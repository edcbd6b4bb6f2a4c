#include "kernels/replay/reader.h"

#include "kernels/base/checked.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_NS (INT64_C(1) << 55) /* over a year */

enum { TIMES = 3 };

struct unfolding {
    char *file;
    struct typemap *byte;
    struct recorded_call noted[CALLS_LONGEST_PERIOD]; /* the latest, in a ring */
    /* The CALLS_REPEAT under way. Its sums are still in the stream's note. */
    int64_t period, count, done;
    int64_t offsets[CALLS_HANDLES][CALL_OPS];
    struct recorded_handle *requests[CALLS_REQUESTS];
    int64_t total_ns;
};

bool call_writes(const struct recorded_call *call)
{
    return call->op == OP_MPI_WRITE || call->op == OP_POSIX_WRITE;
}

bool call_moves_data(const struct recorded_call *call)
{
    return call_writes(call) || call->op == OP_MPI_READ || call->op == OP_POSIX_READ;
}

bool call_opens(const struct recorded_call *call)
{
    return call->op == OP_MPI_OPEN || call->op == OP_POSIX_OPEN;
}

bool call_removes(const struct recorded_call *call)
{
    return call->op == OP_MPI_DELETE || call->op == OP_POSIX_UNLINK;
}

bool call_resizes(const struct recorded_call *call)
{
    return call->op == OP_MPI_SET_SIZE || call->op == OP_MPI_PREALLOCATE ||
           call->op == OP_POSIX_TRUNCATE || call->op == OP_POSIX_ALLOCATE;
}

bool call_has_request(const struct recorded_call *call)
{
    return (call->op == OP_MPI_WRITE || call->op == OP_MPI_READ) &&
           call->flags & (TRAIT_NONBLOCKING | TRAIT_SPLIT);
}

bool call_reader_has_file(const struct call_reader *reader)
{
    const struct recorded_call *call = &reader->call;
    return call->op != OP_MEET &&
           !(call_names_path(call) && call->outcome == OUTCOME_FAILED && call->op != OP_MPI_OPEN);
}

bool call_reader_removes(const struct call_reader *reader)
{
    return call_removes(&reader->call) ||
           (reader->call.op == OP_MPI_CLOSE && reader->handle->flags & OPEN_DELETE_ON_CLOSE);
}

int64_t call_reader_moved(const struct call_reader *reader)
{
    const struct recorded_call *call = &reader->call;
    bool whole = call->outcome || call->op == OP_MPI_WRITE || call_has_request(call);
    return whole ? reader->bytes : size_min(call->moved, reader->bytes);
}

int64_t call_reader_group(const struct call_reader *reader)
{
    const struct recorded_call *call = &reader->call;
    switch (call->op) {
    case OP_MEET:
        return call->group;
    case OP_MPI_SEEK:
        return call->flags & TRAIT_SHARED_POINTER ? reader->handle->group : -1;
    case OP_MPI_WRITE:
    case OP_MPI_READ:
        return call->flags & TRAIT_COLLECTIVE ? reader->handle->group : -1;
    default:
        return call->op <= OP_MPI_PREALLOCATE ? reader->handle->group : -1;
    }
}

void call_reader_walk(const struct call_reader *reader, int64_t skip, int64_t bytes,
                      run_visitor *visit, void *argument)
{
    typemap_walk(reader->handle->filetype, reader->handle->displacement, reader->position + skip,
                 bytes, visit, argument);
}

static void keep_place(void *place, int64_t at, int64_t bytes)
{
    (void)bytes;
    *(int64_t *)place = at;
}

void call_reader_span(const struct call_reader *reader, int64_t *first, int64_t *past)
{
    int64_t bytes = call_reader_moved(reader), last = -1;
    *first = 0;
    call_reader_walk(reader, 0, bytes > 0, keep_place, first);
    call_reader_walk(reader, bytes - 1, bytes > 0, keep_place, &last);
    *past = last + 1;
}

static bool within(int64_t value, int64_t past)
{
    return value >= 0 && value < past;
}

bool view_holds(const struct recorded_handle *handle, int64_t position, int64_t bytes)
{
    const struct typemap *type = handle->filetype;
    int64_t first, past;
    if (!within(position, FARTHEST_BYTE))
        return false;
    return bytes == 0 ||
           (type->size > 0 &&
            typemap_bounds(type, divide_up(position + bytes, type->size), &first, &past) &&
            handle->displacement + first >= 0);
}

static void replace_text(char **text, const char *with)
{
    free(*text);
    *text = with ? xstrdup(with) : NULL;
}

static int check_slot(const struct note_stream *note, int64_t least, int64_t past,
                      struct problem *problem)
{
    if (note->count && note->numbers[0] >= least && note->numbers[0] < past)
        return 0;
    return FAIL(problem, "a definition has no valid slot");
}

static int define_text(const struct note_stream *note, char **slots, int64_t least, int64_t past,
                       struct problem *problem)
{
    if (check_slot(note, least, past, problem))
        return -1;
    replace_text(&slots[note->numbers[0]], text_string(&note->text));
    return 0;
}

static int define_type(struct call_reader *reader, struct problem *problem)
{
    const struct note_stream *note = &reader->notes;
    struct typemap *type;
    if (check_slot(note, 0, CALLS_TYPES, problem) ||
        typemap_create(note->numbers + 1, note->count - 1, reader->types, &type, problem))
        return -1;
    typemap_release(reader->types[note->numbers[0]]);
    reader->types[note->numbers[0]] = type;
    return 0;
}

static bool count_members(struct rank_group *group)
{
    int64_t members = 0, cells = 1;
    for (const int *run = group->runs; run < group->runs + 3L * group->run_count; run += 3) {
        int64_t last = run[0] + (int64_t)(run[1] - 1) * run[2];
        if (run[0] < 0 || run[1] < 1 || !within(last, MOST_RECORDED_RANKS))
            return false;
        members += run[1];
        group->highest = (int)size_max(group->highest, size_max(run[0], last));
    }
    for (int axis = 0; axis < group->axes; axis++)
        cells = size_mul(cells, size_max(group->sizes[axis], 0));
    group->members = (int)members;
    return members > 0 && members <= group->highest + 1 && (!group->axes || cells == members);
}

int *rank_group_members(const struct rank_group *group)
{
    int *ranks = xcalloc((size_t)group->members, sizeof *ranks), *next = ranks;
    for (const int *run = group->runs; run < group->runs + 3L * group->run_count; run += 3)
        for (int i = 0; i < run[1]; i++)
            *next++ = run[0] + i * run[2];
    return ranks;
}

bool rank_group_fits(const struct rank_group *group, int rank)
{
    int *ranks = rank_group_members(group);
    bool *seen = xcalloc((size_t)group->highest + 1, sizeof *seen), fits = true;
    for (int i = 0; i < group->members; i++) {
        fits &= !seen[ranks[i]];
        seen[ranks[i]] = true;
    }
    fits = fits && rank <= group->highest && seen[rank];
    free(seen);
    free(ranks);
    return fits;
}

static int define_group(struct call_reader *reader, struct problem *problem)
{
    const struct note_stream *note = &reader->notes;
    if (check_slot(note, FIRST_DEFINED_GROUP, CALLS_GROUPS, problem))
        return -1;
    struct rank_group *group = &reader->groups[note->numbers[0]];
    int64_t count = (int64_t)note->count - 1;
    if (group->numbers)
        return FAIL(problem, "a group is defined twice");
    group->numbers = xcalloc((size_t)count + 1, sizeof(int));
    for (int64_t i = 0; i < count; i++) {
        if (note->numbers[1 + i] < -MOST_RECORDED_RANKS ||
            note->numbers[1 + i] > MOST_RECORDED_RANKS)
            return FAIL(problem, "a group has a number that is out of range");
        group->numbers[i] = (int)note->numbers[1 + i];
    }
    group->axes = group->numbers[0];
    int64_t for_runs = count - 1 - 2L * group->axes;
    if (group->axes < 0 || for_runs < 0 || for_runs % 3)
        return FAIL(problem, "a group has not the numbers that it should");
    group->sizes = group->numbers + 1;
    group->periodic = group->sizes + group->axes;
    group->runs = group->periodic + group->axes;
    group->run_count = (int)(for_runs / 3);
    group->hash = hash_bytes(group->numbers, (size_t)count * sizeof(int));
    return count_members(group) ? 0 : FAIL(problem, "a group has members that cannot be");
}

static int note_process(struct call_reader *reader, struct problem *problem)
{
    const int64_t *numbers = reader->notes.numbers;
    if (reader->notes.count < 2 || !within(numbers[1], MOST_RECORDED_RANKS + 1) ||
        !within(numbers[0], size_max(numbers[1], 1)))
        return FAIL(problem, "the process has no valid rank");
    reader->rank = numbers[0];
    reader->ranks = numbers[1];
    replace_text(&reader->host, text_string(&reader->notes.text));
    return 0;
}

static int note_failure(struct call_reader *reader, struct problem *problem)
{
    const int64_t *numbers = reader->notes.numbers;
    if (reader->notes.count < 3 || !within(numbers[0], OUTCOMES))
        return FAIL(problem, "a failure has no valid outcome");
    reader->failure.outcome = numbers[0];
    reader->failure.code = numbers[1];
    replace_text(&reader->failure.path,
                 within(numbers[2], CALLS_PATHS) ? reader->paths[numbers[2]] : NULL);
    replace_text(&reader->failure.function, text_string(&reader->notes.text));
    return 0;
}

static int start_repeat(struct call_reader *reader, struct problem *problem)
{
    struct unfolding *state = reader->unfolding;
    const int64_t *numbers = reader->notes.numbers;
    int64_t sums = (int64_t)reader->notes.count - 2;
    if (sums < TIMES || numbers[0] < 1 ||
        numbers[0] > size_min(reader->calls, CALLS_LONGEST_PERIOD) || numbers[1] < 1 ||
        (sums != TIMES && sums != TIMES * numbers[0] &&
         sums != TIMES * size_min(numbers[0], numbers[1])))
        return FAIL(problem, "a repetition does not fit the calls before it");
    if (numbers[1] > MOST_RECORDED_CALLS - reader->calls)
        return FAIL(problem, "it has more calls than the limit of %d for a rank",
                    MOST_RECORDED_CALLS);
    state->period = numbers[0];
    state->count = numbers[1];
    state->done = 0;
    return 0;
}

static void repeat_call(struct call_reader *reader)
{
    struct unfolding *state = reader->unfolding;
    struct recorded_call *call = &reader->call;
    int64_t places = reader->notes.count == 2 + TIMES ? 1 : state->period;
    int64_t place = state->done++ % places, calls = divide_up(state->count - place, places);
    const int64_t *sums = reader->notes.numbers + 2 + TIMES * place;
    *call = state->noted[(reader->calls - state->period) % CALLS_LONGEST_PERIOD];
    call->pause_ns = sums[0] / calls;
    call->library_ns = sums[1] / calls;
    call->own_ns = sums[2] / calls;
}

/* Returns 1 if the note is a call. */
static int take_note(struct call_reader *reader, struct problem *problem)
{
    const struct note_stream *note = &reader->notes;
    switch (note->kind) {
    case CALLS_PROCESS:
        return note_process(reader, problem);
    case CALLS_PATH:
        return define_text(note, reader->paths, 0, CALLS_PATHS, problem);
    case CALLS_HINT:
        return define_text(note, reader->hints, HINTS_NONE + 1, CALLS_HINTS, problem);
    case CALLS_GROUP:
        return define_group(reader, problem);
    case CALLS_TYPE:
        return define_type(reader, problem);
    case CALLS_REPEAT:
        return start_repeat(reader, problem);
    case CALLS_FAILURE:
        return note_failure(reader, problem);
    case CALLS_END:
        replace_text(&reader->ending, text_string(&note->text));
        return 0;
    case CALLS_CALL:
        if (note->count > CALL_NUMBERS)
            return FAIL(problem, "a call has too many numbers");
        reader->call = (struct recorded_call){0};
        if (note->count)
            memcpy(&reader->call, note->numbers, note->count * sizeof(int64_t));
        return 1;
    default:
        return FAIL(problem, "a note is of no known kind");
    }
}

static bool has_path(const struct call_reader *reader, int64_t slot)
{
    return within(slot, CALLS_PATHS) && reader->paths[slot];
}

static bool has_type(const struct call_reader *reader, int64_t slot)
{
    return within(slot, CALLS_TYPES) && reader->types[slot];
}

bool call_names_path(const struct recorded_call *call)
{
    return call_opens(call) || call_removes(call) || call->op == OP_POSIX_RENAME;
}

static int check_slots(const struct call_reader *reader, struct problem *problem)
{
    const struct recorded_call *call = &reader->call;
    bool view = call->op == OP_MPI_SET_VIEW;
    bool typed = view || call->op == OP_MPI_WRITE || call->op == OP_MPI_READ;
    if ((call_names_path(call) && !has_path(reader, call->path)) ||
        (call->op == OP_POSIX_RENAME && !has_path(reader, call->count)))
        return FAIL(problem, "a call has a path that is not defined");
    if (!within(call->group, CALLS_GROUPS) ||
        (call->group >= FIRST_DEFINED_GROUP && !reader->groups[call->group].numbers))
        return FAIL(problem, "a call has a group that is not defined");
    if (!within(call->hints, CALLS_HINTS) ||
        (call->hints != HINTS_NONE && !reader->hints[call->hints]))
        return FAIL(problem, "a call has hints that are not defined");
    if ((typed && !has_type(reader, call->type)) || (view && !has_type(reader, call->etype)))
        return FAIL(problem, "a call has a datatype that is not defined");
    return 0;
}

static int check_numbers(struct call_reader *reader, struct problem *problem)
{
    struct recorded_call *call = &reader->call;
    struct unfolding *state = reader->unfolding;
    if (!within(call->op, CALL_OPS) || !within(call->outcome, OUTCOMES))
        return FAIL(problem, "a call is of no known kind");
    if (!within(call->pause_ns, LONGEST_NS) || !within(call->library_ns, LONGEST_NS) ||
        !within(call->own_ns, LONGEST_NS) ||
        (state->total_ns += call->pause_ns + call->library_ns + call->own_ns) > LONGEST_NS)
        return FAIL(problem, "a call has a time that cannot be");
    if (!within(call->handle, CALLS_HANDLES) || !within(call->request, CALLS_REQUESTS))
        return FAIL(problem, "a call has a handle or a request that is out of range");
    int64_t *latest = &state->offsets[call->handle][call->op];
    bool from_end = call->op == OP_MPI_SEEK && call->count > -FARTHEST_BYTE;
    if (__builtin_add_overflow(*latest, call->offset, latest) || *latest > FARTHEST_BYTE ||
        *latest < (call_names_path(call) ? FOUND_UNKNOWN : 0) || call->count > FARTHEST_BYTE ||
        (call->count < 0 && !from_end) || !within(call->moved, FARTHEST_BYTE))
        return FAIL(problem, "a call has an offset or a count that is out of range");
    call->offset = *latest;
    return 0;
}

static void set_filetype(struct recorded_handle *handle, struct typemap *type)
{
    typemap_keep(type);
    typemap_release(handle->filetype);
    handle->filetype = type;
}

static int open_handle(struct call_reader *reader, struct problem *problem)
{
    const struct recorded_call *call = &reader->call;
    struct recorded_handle *handle = reader->handle = &reader->handles[call->handle];
    if (handle->open || handle->pending)
        return FAIL(problem, "a handle is opened twice");
    *handle = (struct recorded_handle){.open = call->outcome == OUTCOME_DONE,
                                       .mpi = call->op == OP_MPI_OPEN,
                                       .path = handle->path,
                                       .flags = call->flags,
                                       .group = call->group,
                                       .etype_bytes = 1,
                                       .filetype = handle->filetype};
    replace_text(&handle->path, reader->paths[call->path]);
    set_filetype(handle, reader->unfolding->byte);
    return 0;
}

static void set_view(struct call_reader *reader)
{
    const struct recorded_call *call = &reader->call;
    reader->handle->displacement = call->offset;
    reader->handle->etype_bytes = reader->types[call->etype]->size;
    reader->handle->external32 = call->flags & TRAIT_EXTERNAL32;
    set_filetype(reader->handle, reader->types[call->type]);
}

static int place_transfer(struct call_reader *reader, struct problem *problem)
{
    const struct recorded_call *call = &reader->call;
    struct recorded_handle *handle = reader->handle, **request;
    int64_t first, past;
    reader->memory = handle->mpi ? reader->types[call->type] : reader->unfolding->byte;
    if (!typemap_bounds(reader->memory, call->count, &first, &past))
        return FAIL(problem, "a call moves more bytes than there can be");
    reader->bytes = call->count * reader->memory->size;
    reader->position = size_mul(call->offset, handle->etype_bytes);
    if (!view_holds(handle, reader->position, reader->bytes))
        return FAIL(problem, "a call moves bytes that its view has no place for");
    if (!call_has_request(call) || call->outcome)
        return 0;
    request = &reader->unfolding->requests[call->request];
    if (*request)
        return FAIL(problem, "a request is started twice");
    (*request = handle)->pending++;
    return 0;
}

static int complete_request(struct call_reader *reader, struct problem *problem)
{
    struct recorded_handle **request = &reader->unfolding->requests[reader->call.request];
    if (!*request)
        return FAIL(problem, "a wait has no request");
    (reader->handle = *request)->pending--;
    *request = NULL;
    return 0;
}

static int apply_call(struct call_reader *reader, struct problem *problem)
{
    const struct recorded_call *call = &reader->call;
    reader->handle = NULL;
    reader->bytes = 0;
    if (call_opens(call))
        return open_handle(reader, problem);
    if (call->op == OP_MPI_WAIT)
        return complete_request(reader, problem);
    if (call->op == OP_MEET || call_names_path(call))
        return 0;
    struct recorded_handle *handle = reader->handle = &reader->handles[call->handle];
    if (!handle->open || handle->mpi != (call->op < OP_POSIX_OPEN))
        return FAIL(problem, "a call is on a file that is not open");
    if (call->op == OP_MPI_CLOSE || call->op == OP_POSIX_CLOSE)
        handle->open = false;
    if (call->op == OP_MPI_SET_VIEW && call->outcome == OUTCOME_DONE)
        set_view(reader);
    return call_moves_data(call) ? place_transfer(reader, problem) : 0;
}

static int next_call(struct call_reader *reader, struct problem *problem)
{
    struct unfolding *state = reader->unfolding;
    int got = 0;
    while (got == 0 && state->done == state->count) {
        if ((got = note_stream_next(&reader->notes, problem)) <= 0)
            return got;
        got = take_note(reader, problem);
    }
    if (got < 0)
        return -1;
    if (got == 0)
        repeat_call(reader);
    state->noted[reader->calls++ % CALLS_LONGEST_PERIOD] = reader->call;
    if (check_numbers(reader, problem) || check_slots(reader, problem) ||
        apply_call(reader, problem))
        return -1;
    return 1;
}

int call_reader_next(struct call_reader *reader, struct problem *problem)
{
    int got = next_call(reader, problem);
    if (got < 0)
        problem_prefix(problem, "%s is damaged at byte %lld: ", reader->unfolding->file,
                       (long long)reader->notes.start);
    return got;
}

int call_reader_open(struct call_reader *reader, const char *path, struct problem *problem)
{
    static const int64_t byte[] = {TYPE_BASIC, 1, 0, 1, BASIC_BYTES};
    *reader = (struct call_reader){.paths = xcalloc(CALLS_PATHS, sizeof(char *)),
                                   .hints = xcalloc(CALLS_HINTS, sizeof(char *)),
                                   .groups = xcalloc(CALLS_GROUPS, sizeof *reader->groups),
                                   .types = xcalloc(CALLS_TYPES, sizeof(struct typemap *)),
                                   .handles = xcalloc(CALLS_HANDLES, sizeof *reader->handles),
                                   .unfolding = xcalloc(1, sizeof *reader->unfolding)};
    reader->unfolding->file = xstrdup(path);
    if (typemap_create(byte, COUNT_OF(byte), reader->types, &reader->unfolding->byte, problem))
        return -1;
    return note_stream_open(&reader->notes, path, CALLS_MAGIC, problem);
}

int call_reader_open_rank(struct call_reader *reader, const char *recording, int64_t rank,
                          struct problem *problem)
{
    char *path = xformat("%s/" CALLS_FOLDER "/%lld", recording, (long long)rank);
    int result = call_reader_open(reader, path, problem);
    free(path);
    return result;
}

static void free_texts(char **texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (texts[i])
            free(texts[i]);
    free(texts);
}

void call_reader_close(struct call_reader *reader)
{
    if (!reader->unfolding)
        return;
    free_texts(reader->paths, CALLS_PATHS);
    free_texts(reader->hints, CALLS_HINTS);
    for (size_t i = 0; i < CALLS_GROUPS; i++)
        free(reader->groups[i].numbers);
    for (size_t i = 0; i < CALLS_TYPES; i++)
        typemap_release(reader->types[i]);
    for (size_t i = 0; i < CALLS_HANDLES; i++) {
        free(reader->handles[i].path);
        typemap_release(reader->handles[i].filetype);
    }
    free(reader->groups);
    free(reader->types);
    free(reader->handles);
    free(reader->host);
    free(reader->ending);
    free(reader->failure.function);
    free(reader->failure.path);
    typemap_release(reader->unfolding->byte);
    free(reader->unfolding->file);
    free(reader->unfolding);
    note_stream_close(&reader->notes);
    *reader = (struct call_reader){0};
}
