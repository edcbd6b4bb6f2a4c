#include "bench/tools/record/preload/intercept.h"

#include "bench/tools/record/preload/own_files.h"
#include "kernels/base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { KNOWN_VARIABLES = 16384, KNOWN_REGIONS = 8192, PATIENCE_SECONDS = 5 };

_Thread_local struct under_way under_way;

static atomic_bool stopped;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct open_file files[LIBRARY_PATHS], *files_end = files;
static struct cached_variable variables[KNOWN_VARIABLES];
static int64_t known_regions[KNOWN_REGIONS];
static int64_t files_opened, last_call_end;
static char opening_hints[HINTS_BYTES];

/* Our queries take the libraries' own locks, which a thread may hold while it waits for ours. */
static bool lock(void)
{
    struct timespec deadline;
    if (stopped)
        return false;
    if (pthread_mutex_trylock(&mutex) == 0)
        return true;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    if (pthread_mutex_timedlock(&mutex, &deadline) == 0)
        return true;
    stopped = true;
    return false;
}

struct open_file *file_next(const struct library *library, struct open_file *file)
{
    for (file = file ? file + 1 : files; file < files_end; file++)
        if (file->library == library)
            return file;
    return NULL;
}

struct open_file *file_find(const struct library *library, word handle)
{
    struct open_file *file = NULL;
    while ((file = file_next(library, file)) && file->handle != handle)
        continue;
    return file;
}

static int path_slot(const struct open_file *file)
{
    return file ? FIRST_LIBRARY_PATH + (int)(file - files) : NO_PATH;
}

/* Takes a slot, which is free again unless note_open follows. */
static struct open_file *file_add(const struct call *call)
{
    static const struct library opening;
    char absolute[PATH_MAX];
    struct open_file *file = file_next(NULL, NULL);
    if (!file && files_end == files + LIBRARY_PATHS) {
        repeats_note(JOURNAL_NOTES, NOTE_END, NULL, 0, "it had more than 1024 files open at once");
        stopped = true;
        return NULL;
    }
    file = file ? file : files_end++;
    *file = (struct open_file){&opening};
    path_make_absolute(AT_FDCWD, ARGUMENT(const char *, call->entry->library->path_at), absolute);
    if (*absolute && log_enter()) {
        log_path(path_slot(file), absolute);
        log_leave();
    }
    return file;
}

bool hints_describe(MPI_Info info, char text[HINTS_BYTES])
{
    int keys = 0, found;
    size_t length = 0;
    if (info && info != NO_INFO)
        MPI(Info_get_nkeys)(info, &keys);
    for (int i = 0; i < keys; i++) {
        char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
        if (!MPI(Info_get_nthkey)(info, i, key) &&
            !MPI(Info_get)(info, key, MPI_MAX_INFO_VAL, value, &found) && found &&
            !strpbrk(key, "=\n") && !strchr(value, '\n') &&
            length + strlen(key) + strlen(value) + 2 < HINTS_BYTES)
            length += (size_t)sprintf(text + length, "%s=%s\n", key, value);
    }
    text[length] = '\0';
    return length;
}

void remember_opening(MPI_Comm comm, MPI_Info info)
{
    if (under_way.entry && under_way.entry->role == ROLE_OPEN && !under_way.members && comm &&
        comm != NO_COMM && !MPI(Comm_rank)(comm, &under_way.member) &&
        !MPI(Comm_size)(comm, &under_way.members))
        hints_describe(info, opening_hints);
}

void note_open(struct call *call, word handle)
{
    const struct library *library = call->entry->library;
    struct open_file *file = call->file, *stale = file_find(library, handle);
    if (stale)
        stale->library = NULL;
    file->library = library;
    file->handle = handle;
    file->number = files_opened++;
    NOTE(NOTE_OPEN, ARGUMENT(const char *, library->path_at), file->number, file->api,
         under_way.member, under_way.members, file->alignment, file->collective_metadata,
         file->read_only);
    for (char *rest = opening_hints, *hint;
         file->parallel && *(hint = strsep(&rest, "\n")) && rest;)
        NOTE(NOTE_HINT, hint, file->number);
}

void note_uncounted(const char *how, bool *told)
{
    if (!*told)
        repeats_note(JOURNAL_NOTES, NOTE_UNCOUNTED, NULL, 0, how);
    *told = true;
}

int64_t note_region(bool (*list)(struct listing *, void *), void *argument)
{
    struct listing first = {.hash = 1}, second = {.hash = 1, .writing = true};
    if (!list(&first, argument))
        return 0;
    int64_t id = (int64_t)(first.hash >> 2) + 1, *known = &known_regions[id % KNOWN_REGIONS];
    if (*known == id)
        return id;
    *known = id;
    repeats_flush(JOURNAL_NOTES);
    journal_add(JOURNAL_NOTES, NOTE_REGION);
    journal_add(JOURNAL_NOTES, 1 + first.count);
    journal_add(JOURNAL_NOTES, id);
    if (list(&second, argument) && second.count == first.count)
        journal_end_note(JOURNAL_NOTES, "");
    else
        journal_close(JOURNAL_NOTES);
    return id;
}

struct cached_variable *variable_find(const struct open_file *file, word key)
{
    uint64_t place = mix64((uint64_t)file->number + ((uint64_t)key >> 32 << 32)) + (uint64_t)key;
    struct cached_variable *variable = &variables[place % KNOWN_VARIABLES];
    if (variable->file != file->number + 1 || variable->key != key)
        *variable = (struct cached_variable){.file = file->number + 1, .key = key};
    return variable;
}

void note_variable(struct cached_variable *variable, const struct variable_facts *facts)
{
    /* A name may be deleted, and used again for something else. */
    uint64_t hash = hash_bytes(facts->name, strlen(facts->name)) + (uint64_t)facts->group +
                    mix64((uint64_t)(facts->element * (NOTES_MAX_DIMS + 1) + facts->dims));
    variable->id = (int64_t)(hash >> 16 ^ (uint64_t)facts->group) + 1;
    variable->element_bytes = element_bytes(facts->element);
    variable->dims = facts->dims;
    variable->shift_axis = facts->unlimited_axis < 0 ? 0 : facts->unlimited_axis;
    int64_t numbers[7 + 2 * NOTES_MAX_DIMS] = {
        variable->file - 1,
        variable->id,
        facts->element,
        facts->fill * VARIABLE_FILLS | facts->is_coordinate * VARIABLE_IS_COORDINATE,
        facts->unlimited_axis,
        facts->quantize_mode,
        facts->quantize_digits};
    size_t count = 7;
    for (int axis = 0; axis < facts->dims; axis++) {
        numbers[count++] = facts->size[axis];
        numbers[count++] = facts->chunk[axis];
    }
    repeats_note(JOURNAL_NOTES, NOTE_VARIABLE, numbers, count, facts->name);
}

void note_filter(const struct cached_variable *variable, unsigned id, const unsigned *values,
                 size_t count)
{
    int64_t numbers[3 + MOST_FILTER_VALUES] = {variable->file - 1, variable->id, id};
    count = count < MOST_FILTER_VALUES ? count : MOST_FILTER_VALUES;
    for (size_t i = 0; i < count; i++)
        numbers[3 + i] = values[i];
    repeats_note(JOURNAL_NOTES, NOTE_FILTER, numbers, 3 + count, "");
}

void note_step(const struct call *call, enum role role, unsigned flags, int64_t pause_ns,
               int64_t own_ns)
{
    repeats_add(JOURNAL_NOTES,
                (int64_t[CALL_NUMBERS]){pause_ns, 0, own_ns, NOTE_CALL, call->file->number, role,
                                        flags % FIRST_OWN_FLAG, 0, 0, call->attribute_bytes});
}

void note_transfer(const struct call *call, struct transfer_facts is)
{
    static int64_t last_shift;
    int64_t step = (int64_t)((uint64_t)is.shift - (uint64_t)last_shift);
    last_shift = is.shift;
    repeats_add(JOURNAL_NOTES,
                (int64_t[CALL_NUMBERS]){0, 0, 0, NOTE_TRANSFER, call->file->number, is.variable,
                                        is.region, step, 0, is.bytes, call->flags % FIRST_OWN_FLAG,
                                        is.memory_element});
}

static void note_call(struct call *call, int64_t began, int64_t ended)
{
    static bool told;
    const struct entry *entry = call->entry;
    if (entry->role == ROLE_OPEN)
        call->file->parallel = under_way.members > 0;
    else
        call->file = entry->library->file_of(call);
    if (!call->file && entry->role == ROLE_MOVE && call->arguments[0])
        note_uncounted("in files that it was not seen to open, as through an external link", &told);
    if (!call->file)
        return;
    if (entry->describe && (entry->role != ROLE_MOVE || journal_is_open(JOURNAL_NOTES)))
        entry->describe(call);
    note_step(call, entry->role, call->flags, last_call_end ? began - last_call_end : 0,
              ended - began);
    last_call_end = ended;
    if (entry->role == ROLE_CLOSE)
        call->file->library = NULL;
}

/* No query is made, since that would replace the library's account of the failure. */
static void note_failure(const struct call *call)
{
    enum role role = call->entry->role;
    if (log_enter()) {
        log_failure(call->entry->name, path_slot(call->file), (int)call->result,
                    role == ROLE_MOVE || role == ROLE_WAIT || role == ROLE_SYNC ||
                        role == ROLE_CLOSE);
        log_leave();
    }
    if (role == ROLE_OPEN && call->file)
        call->file->library = NULL;
}

static word pass_inner(const struct call *call, struct binding binding, const word *arguments)
{
    const struct library *library = call->entry->library;
    void *outer = under_way.library;
    under_way.library = binding.library;
    under_way.collective |= call->flags & CALL_COLLECTIVE;
    bool telling = call->entry->role == ROLE_OPEN || under_way.wants_elements;
    if (telling && library->inside && lock()) {
        library->inside(call);
        pthread_mutex_unlock(&mutex);
    }
    word result = pass_on(binding.function, arguments);
    under_way.library = outer;
    return result;
}

static void prepare(struct call *call)
{
    const struct library *library = call->entry->library;
    if (!lock())
        return;
    call->file = call->entry->role == ROLE_OPEN ? file_add(call) : library->file_before(call);
    if (library->before)
        library->before(call);
    pthread_mutex_unlock(&mutex);
}

word intercept(const struct entry *entry, const word *arguments, const void *caller)
{
    const struct library *library = entry->library;
    int error = errno;
    struct binding binding = binding_find(entry->name, library->marker, caller, under_way.library);
    struct call call = {entry, arguments + entry->skipped, .flags = entry->flags};
    errno = error;
    if (!binding.function)
        return -1;
    if (under_way.entry)
        return pass_inner(&call, binding, arguments);
    if (log_state != LOG_RECORDING)
        return pass_on(binding.function, arguments);

    under_way = (struct under_way){.entry = entry, .library = binding.library};
    prepare(&call);
    errno = error;
    log_enter_library(entry->name, path_slot(call.file));
    int64_t began = log_thread.began;
    call.result = pass_on(binding.function, arguments);
    error = errno;
    log_leave_library();
    if (library->failed(&call)) {
        note_failure(&call);
    } else if (log_state == LOG_RECORDING && lock()) {
        note_call(&call, began, log_thread.began);
        pthread_mutex_unlock(&mutex);
    }
    under_way = (struct under_way){0};
    errno = error;
    return call.result;
}
