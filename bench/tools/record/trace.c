#include "bench/tools/record/trace.h"

#include "bench/case/params/mapping.h"
#include "bench/case/yaml/document.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_STEPS (INT64_C(1) << 32)
#define LARGEST_NUMBER (INT64_C(1) << 56)
enum { MOST_RANKS = 1 << 22, LARGEST_ELEMENT = 1 << 30, SHORTEST_PAUSE_NS = 1000000 };
enum { HDF5_SHUFFLE = 2, HDF5_DEFLATE = 1, HDF5_SZIP = 4, HDF5_FIRST_PLUGIN = 256 };

struct note {
    int64_t kind, *numbers;
    size_t count;
    struct text text;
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
    enum direction latest;
    bool gives_pauses;
};

struct reader {
    struct trace *trace;
    const unsigned char *next, *end;
    bool started, ended;
    int rank, ranks;
    struct noted_file *files;
    size_t file_count;
    int64_t transfers;
};

static bool take_number(struct reader *reader, int64_t *number)
{
    uint64_t bits = 0;
    for (int shift = 0; shift < 64 && reader->next < reader->end; shift += 7) {
        unsigned char byte = *reader->next++;
        bits |= (uint64_t)(byte & 127) << shift;
        if (byte < 128) {
            *number = (int64_t)(bits & 1 ? ~(bits >> 1) : bits >> 1);
            return true;
        }
    }
    return false;
}

static bool take_length(struct reader *reader, size_t *length)
{
    int64_t number;
    if (!take_number(reader, &number) || number < 0 || number > reader->end - reader->next)
        return false;
    *length = (size_t)number;
    return true;
}

static bool take_note(struct reader *reader, struct note *note)
{
    size_t length;
    if (!take_number(reader, &note->kind) || !take_length(reader, &note->count))
        return false;
    note->numbers = xrealloc(note->numbers, note->count + 1, sizeof *note->numbers);
    for (size_t i = 0; i < note->count; i++)
        if (!take_number(reader, &note->numbers[i]))
            return false;
    if (!take_length(reader, &length))
        return false;
    text_clear(&note->text);
    text_add_bytes(&note->text, (const char *)reader->next, length);
    reader->next += length;
    return true;
}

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

const char *path_without_numbers(const char *path)
{
    struct text plain = {0};
    for (const char *next = path; *next; next++)
        if (!isdigit((unsigned char)*next))
            text_add_bytes(&plain, next, 1);
        else if (!isdigit((unsigned char)next[1]))
            text_add(&plain, "#");
    return intern_text(&plain);
}

static bool read_process(struct reader *reader, const struct note *note, struct noted_file *file)
{
    (void)file;
    const int64_t *is = note->numbers;
    struct trace *trace = reader->trace;
    if (!within(is[1], 1, MOST_RANKS) || !within(is[0], 0, is[1] - 1))
        return false;
    reader->rank = (int)is[0];
    reader->ranks = (int)is[1];
    trace->ranks = (int)size_max(trace->ranks, is[1]);
    map_add(&trace->hosts, text_string(&note->text), 0);
    return reader->started = true;
}

static bool read_component(struct reader *reader, const struct note *note, struct noted_file *file)
{
    (void)file;
    reader->trace->component = intern(text_string(&note->text));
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

static bool read_open(struct reader *reader, const struct note *note, struct noted_file *file)
{
    const int64_t *is = note->numbers;
    if (is[0] != (int64_t)reader->file_count || !within(is[1], 0, NOTED_APIS - 1) ||
        !within(is[3], 0, MOST_RANKS) || !within(is[2], 0, size_max(is[3] - 1, 0)))
        return false;
    bool alone = is[3] <= 1;
    int member = alone ? reader->rank : (int)is[2];
    struct session like = {.path = intern(text_string(&note->text)),
                           .hints = "",
                           .api = (enum noted_api)is[1],
                           .members = alone ? reader->ranks : (int)is[3],
                           .alone = alone,
                           .serial = is[3] == 0,
                           .alignment = is[4],
                           .collective_metadata = is[5] != 0,
                           .read_only = is[6] != 0};
    file = APPEND(reader->files, reader->file_count);
    file->session = find_session(reader->trace, &like, member);
    struct session *session = &reader->trace->sessions[file->session];
    session->several_files |= session->path != like.path;
    session->leader = member || alone ? session->leader : reader->rank;
    file->opening = session->opening_count;
    APPEND(session->openings, session->opening_count)->member = member;
    if (like.api == NOTED_MPIIO)
        add_variable(reader->trace, file->session, 0);
    return true;
}

/* The first member's hints stand for all. One that a config would refuse is passed over. */
static bool read_hint(struct reader *reader, const struct note *note, struct noted_file *file)
{
    struct session *session = &reader->trace->sessions[file->session];
    char *value = note->text.data;
    if (file->opening || !value || value[utf8_span(value)])
        return true;
    const char *key = strsep(&value, "=");
    if (!value || !*key || !*value || strpbrk(key, " \t") || strlen(key) >= MPI_MAX_INFO_KEY ||
        strlen(value) >= MPI_MAX_INFO_VAL)
        return true;
    struct text hint = {0};
    mapping_add(&hint, key, value);
    session->hints = mapping_overlay(session->hints, hint.data);
    text_free(&hint);
    return true;
}

static bool read_variable(struct reader *reader, const struct note *note, struct noted_file *file)
{
    static const char *const modes[] = {NULL, "bitgroom", "granularbr", "bitround"};
    const int64_t *is = note->numbers;
    int64_t dims = (int64_t)(note->count - 7) / 2;
    bool sound = dims <= NOTES_MAX_DIMS && is_element(is[2]) && within(is[4], -1, dims - 1);
    for (size_t i = 7; i < note->count; i++)
        sound &= within(is[i], 0, LARGEST_NUMBER);
    if (!sound || reader->trace->sessions[file->session].api == NOTED_MPIIO)
        return false;
    struct noted_variable *variable = add_variable(reader->trace, file->session, is[1]);
    if (!variable)
        return true;
    *variable = (struct noted_variable){.name = intern(text_string(&note->text)),
                                        .element = is[2],
                                        .fill = is[3] != 0,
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

static bool find_variable(const struct reader *reader, const struct note *note,
                          const struct noted_file *file, size_t *index)
{
    return map_find(&reader->trace->variable_places, key_of(file->session, note->numbers[1]).text,
                    index);
}

/* A case has one filter: the first that compresses. */
static bool read_filter(struct reader *reader, const struct note *note, struct noted_file *file)
{
    size_t index;
    if (!find_variable(reader, note, file, &index))
        return false;
    struct noted_variable *variable = &reader->trace->sessions[file->session].variables[index];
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

static bool read_region(struct reader *reader, const struct note *note, struct noted_file *file)
{
    (void)file;
    struct trace *trace = reader->trace;
    for (size_t i = 1; i < note->count; i++)
        if (!within(note->numbers[i], -LARGEST_NUMBER, LARGEST_NUMBER))
            return true;
    struct key key = key_of(0, *note->numbers);
    if (map_add(&trace->region_places, key.text, trace->region_count) < trace->region_count)
        return true;
    struct noted_region *region = trace_allocate(trace, 1, sizeof *region);
    *region = (struct noted_region){.id = *note->numbers, .count = note->count - 1};
    region->numbers = trace_allocate(trace, region->count, sizeof *region->numbers);
    memcpy(region->numbers, note->numbers + 1, region->count * sizeof *region->numbers);
    *APPEND(trace->regions, trace->region_count) = region;
    return true;
}

static bool read_transfer(struct reader *reader, const struct note *note, struct noted_file *file)
{
    const int64_t *is = note->numbers;
    struct trace *trace = reader->trace;
    size_t index, region;
    if (!find_variable(reader, note, file, &index) ||
        !within(is[3], -LARGEST_NUMBER, LARGEST_NUMBER) || !within(is[4], 0, LARGEST_NUMBER) ||
        !within(is[5], 0, LARGEST_NUMBER) || !is_element(is[7]))
        return false;
    bool described = map_find(&trace->region_places, key_of(0, is[2]).text, &region);
    file->latest = is[6] & CALL_WRITES ? WRITING : READING;
    struct transfer_list *list =
        &trace->sessions[file->session].variables[index].transfers[file->latest];
    if (is[6] & CALL_QUEUED)
        *APPEND(file->queued, file->queued_count) =
            (struct queued){index, list->count, file->latest};
    /* Until trace_finish, the member is the place of the opening. */
    *APPEND(list->items, list->count) =
        (struct noted_transfer){described ? trace->regions[region] : NULL,
                                is[3],
                                is[4],
                                is[5],
                                is[7],
                                reader->transfers++,
                                (int)file->opening,
                                (unsigned)is[6],
                                is[6] & CALL_COLLECTIVE ? ++file->collective_calls : 0};
    return true;
}

static bool read_call(struct reader *reader, const struct note *note, struct noted_file *file)
{
    const int64_t *is = note->numbers;
    struct session *session = &reader->trace->sessions[file->session];
    struct opening *opening = &session->openings[file->opening];
    if (!within(is[1], 0, ROLES - 1) || is[4] < 0)
        return false;
    enum role role = (enum role)is[1];
    opening->closed |= role == ROLE_CLOSE;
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

static bool read_uncounted(struct reader *reader, const struct note *note, struct noted_file *file)
{
    (void)file;
    strings_add_once(&reader->trace->uncounted, text_string(&note->text));
    return true;
}

static bool read_name(struct reader *reader, const struct note *note, struct noted_file *file)
{
    struct session *session = &reader->trace->sessions[file->session];
    size_t index;
    if (session->api == NOTED_MPIIO || !find_variable(reader, note, file, &index))
        return false;
    session->variables[index].name = intern(text_string(&note->text));
    return true;
}

static bool read_end(struct reader *reader, const struct note *note, struct noted_file *file)
{
    (void)file;
    if (note->text.length)
        strings_add_once(&reader->trace->obstacles, note->text.data);
    return reader->ended = true;
}

static bool read_note(struct reader *reader, const struct note *note)
{
    static const struct {
        bool (*read)(struct reader *, const struct note *, struct noted_file *);
        size_t least_numbers;
        bool names_file;
    } kinds[NOTE_KINDS] = {
        [NOTE_PROCESS] = {read_process, 2, false},
        [NOTE_COMPONENT] = {read_component, 0, false},
        [NOTE_OPEN] = {read_open, 7, false},
        [NOTE_HINT] = {read_hint, 1, true},
        [NOTE_VARIABLE] = {read_variable, 7, true},
        [NOTE_FILTER] = {read_filter, 3, true},
        [NOTE_REGION] = {read_region, 2, false},
        [NOTE_TRANSFER] = {read_transfer, 8, true},
        [NOTE_CALL] = {read_call, 5, true},
        [NOTE_END] = {read_end, 0, false},
        [NOTE_UNCOUNTED] = {read_uncounted, 0, false},
        [NOTE_NAME] = {read_name, 2, true},
    };
    if (!within(note->kind, 0, NOTE_KINDS - 1) || note->count < kinds[note->kind].least_numbers ||
        reader->started == (note->kind == NOTE_PROCESS))
        return false;
    bool names_file = kinds[note->kind].names_file;
    if (names_file && !within(*note->numbers, 0, (int64_t)reader->file_count - 1))
        return false;
    return kinds[note->kind].read(reader, note, names_file ? &reader->files[*note->numbers] : NULL);
}

void trace_add(struct trace *trace, const char *bytes, size_t length)
{
    size_t magic = length < strlen(NOTES_MAGIC) ? length : strlen(NOTES_MAGIC);
    struct reader reader = {.trace = trace,
                            .next = (const unsigned char *)bytes + magic,
                            .end = (const unsigned char *)bytes + length};
    struct note note = {0};
    bool sound = memcmp(bytes, NOTES_MAGIC, magic) == 0;
    while (sound && take_note(&reader, &note))
        sound = read_note(&reader, &note);
    trace->processes++;
    trace->damaged += !sound;
    trace->unfinished += sound && !reader.ended;
    for (size_t i = 0; i < reader.file_count; i++)
        free(reader.files[i].queued);
    free(reader.files);
    free(note.numbers);
    text_free(&note.text);
}

static int by_member(const void *a, const void *b)
{
    return (*(struct opening *const *)a)->member - (*(struct opening *const *)b)->member;
}

/* Those that opened a file alone are numbered among themselves. */
static void number_members(struct session *session)
{
    struct opening **ranked = xcalloc(session->opening_count, sizeof(struct opening *));
    for (size_t i = 0; i < session->opening_count; i++)
        ranked[i] = &session->openings[i];
    qsort(ranked, session->opening_count, sizeof(struct opening *), by_member);
    for (size_t i = 0; i < session->opening_count; i++)
        ranked[i]->member = (int)i;
    session->members = (int)session->opening_count;
    free(ranked);
}

void trace_finish(struct trace *trace)
{
    trace->steps_left = MOST_STEPS;
    for (size_t place = 0; place < trace->session_count; place++) {
        struct session *session = &trace->sessions[place];
        if (session->alone)
            number_members(session);
        for (size_t i = 0; i < session->variable_count * DIRECTIONS; i++) {
            struct transfer_list *list =
                &session->variables[i / DIRECTIONS].transfers[i % DIRECTIONS];
            for (size_t at = 0; at < list->count; at++)
                list->items[at].member = session->openings[list->items[at].member].member;
        }
    }
}

int trace_read(const char *folder, struct trace *trace, struct problem *problem)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return FAIL(problem, "cannot read the notes in %s: %s", folder, strerror(errno));
    struct strings paths = {0};
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fnmatch(NOTES_NAME_PATTERN, entry->d_name, 0) == 0)
            strings_printf(&paths, "%s/%s", folder, entry->d_name);
    closedir(listing);
    strings_sort(&paths);
    int result = 0;
    for (size_t i = 0; result == 0 && i < paths.count; i++) {
        struct text notes = {0};
        result = read_file(paths.items[i], NOTES_MAX_MIB * MIB, &notes, problem);
        if (result == 0)
            trace_add(trace, text_string(&notes), notes.length);
        text_free(&notes);
    }
    strings_free(&paths);
    trace_finish(trace);
    return result;
}

void *trace_allocate(struct trace *trace, size_t count, size_t size)
{
    return *APPEND(trace->allocations, trace->allocation_count) = xcalloc(count, size);
}

void trace_free(struct trace *trace)
{
    for (size_t place = 0; place < trace->session_count; place++) {
        struct session *session = &trace->sessions[place];
        for (size_t i = 0; i < session->variable_count * DIRECTIONS; i++)
            free(session->variables[i / DIRECTIONS].transfers[i % DIRECTIONS].items);
        free(session->pauses_s);
        free(session->openings);
        free(session->variables);
    }
    for (size_t i = 0; i < trace->allocation_count; i++)
        free(trace->allocations[i]);
    free(trace->allocations);
    free(trace->sessions);
    free(trace->regions);
    free(trace->openings_so_far);
    strings_free(&trace->obstacles);
    strings_free(&trace->uncounted);
    map_free(&trace->hosts);
    map_free(&trace->region_places);
    map_free(&trace->session_places);
    map_free(&trace->variable_places);
    map_free(&trace->opening_counters);
}
