#include "bench/tools/record/preload/intercept.h"

#include "kernels/base/hash.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_OPEN_FILES = 1024, KNOWN_VARIABLES = 16384, PATIENCE_SECONDS = 5 };

_Thread_local struct under_way under_way;

static _Atomic enum { WAITING, RECORDING, STOPPED } state;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct open_file files[MOST_OPEN_FILES], *files_end = files;
static struct variable variables[KNOWN_VARIABLES];
static int64_t files_opened, last_call_end;

/* Our queries take the libraries' own locks, which a thread may hold while it waits for ours. */
static bool lock(void)
{
    struct timespec deadline;
    if (state == STOPPED)
        return false;
    if (pthread_mutex_trylock(&mutex) == 0)
        return true;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    if (pthread_mutex_timedlock(&mutex, &deadline) == 0)
        return true;
    state = STOPPED;
    return false;
}

static void stop(void)
{
    state = STOPPED;
}

/* Launchers and shells inherit the preload too. Only a process of an MPI job takes notes. */
static void start(void)
{
    const char *folder = getenv(NOTES_VARIABLE), *obstacle = NULL;
    const char *component = requested_component();
    char host[HOST_NAME_MAX + 1] = "";
    int rank = 0, ranks = 1;
    if (!folder || !world_find(&rank, &ranks, &obstacle))
        return;
    writer_open(folder);
    gethostname(host, HOST_NAME_MAX);
    NOTE(NOTE_PROCESS, host, rank, ranks);
    if (component)
        note(NOTE_COMPONENT, NULL, 0, component);
    if (obstacle)
        writer_end(obstacle);
    pthread_atfork(NULL, NULL, stop);
    last_call_end = now_ns();
    state = obstacle ? STOPPED : RECORDING;
}

/* Libraries may still close files after this, from their own exit handlers. */
__attribute__((destructor)) static void finish(void)
{
    if (state == RECORDING && pthread_mutex_trylock(&mutex) == 0) {
        writer_end("");
        pthread_mutex_unlock(&mutex);
    }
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

static struct open_file *file_add(void)
{
    struct open_file *file = file_next(NULL, NULL);
    if (!file && files_end == files + MOST_OPEN_FILES) {
        writer_end("it had more than 1024 files open at once");
        stop();
        return NULL;
    }
    file = file ? file : files_end++;
    *file = (struct open_file){.number = files_opened++, .parallel = under_way.members > 0};
    return file;
}

void note_open(struct call *call, word handle, const char *path)
{
    struct open_file *file = call->file, *stale = file_find(call->entry->library, handle);
    if (stale)
        stale->library = NULL;
    file->library = call->entry->library;
    file->handle = handle;
    file->inner_handle = under_way.inner_handle;
    NOTE(NOTE_OPEN, path, file->number, file->api, under_way.member, under_way.members,
         file->alignment, file->collective_metadata, file->read_only);
    if (file->parallel)
        note_remembered_hints(file);
}

struct variable *variable_find(const struct open_file *file, word key)
{
    uint64_t place = mix64((uint64_t)file->number + ((uint64_t)key >> 32 << 32)) + (uint64_t)key;
    struct variable *variable = &variables[place % KNOWN_VARIABLES];
    if (variable->file != file->number + 1 || variable->key != key)
        *variable = (struct variable){.file = file->number + 1, .key = key};
    return variable;
}

void note_variable(struct variable *variable, const struct variable_facts *facts)
{
    /* A name may be deleted, and used again for something else. */
    uint64_t hash = hash_bytes(facts->name, strlen(facts->name)) + (uint64_t)facts->group +
                    mix64((uint64_t)(facts->element * (NOTES_MAX_DIMS + 1) + facts->dims));
    variable->id = (int64_t)(hash >> 16 ^ (uint64_t)facts->group) + 1;
    variable->element_bytes = element_bytes(facts->element);
    variable->dims = facts->dims;
    variable->shift_axis = facts->unlimited_axis < 0 ? 0 : facts->unlimited_axis;
    int64_t numbers[7 + 2 * NOTES_MAX_DIMS] = {
        variable->file - 1,    variable->id,         facts->element,        facts->fill,
        facts->unlimited_axis, facts->quantize_mode, facts->quantize_digits};
    size_t count = 7;
    for (int axis = 0; axis < facts->dims; axis++) {
        numbers[count++] = facts->size[axis];
        numbers[count++] = facts->chunk[axis];
    }
    note(NOTE_VARIABLE, numbers, count, facts->name);
}

void note_filter(const struct variable *variable, unsigned id, const unsigned *values, size_t count)
{
    int64_t numbers[3 + MOST_FILTER_VALUES] = {variable->file - 1, variable->id, id};
    count = count < MOST_FILTER_VALUES ? count : MOST_FILTER_VALUES;
    for (size_t i = 0; i < count; i++)
        numbers[3 + i] = values[i];
    note(NOTE_FILTER, numbers, 3 + count, "");
}

/* A call that has no entry point, such as H5Lexists, may move metadata through MPI-IO. */
static void note_stray_move(const struct call *call, int64_t began, int64_t ended)
{
    static bool told;
    for (const struct open_file *file = files; file < files_end; file++) {
        if (!file->library || file->inner_handle != call->arguments[0])
            continue;
        NOTE(NOTE_CALL, "", file->number, ROLE_OTHER, 0, began - last_call_end, ended - began);
        last_call_end = ended;
        return;
    }
    if (!told)
        note(NOTE_UNCOUNTED, NULL, 0,
             "in files that it was not seen to open, as through an external link");
    told = true;
}

static void note_call(struct call *call, int64_t began, int64_t ended)
{
    const struct entry *entry = call->entry;
    if (!call->file)
        call->file = entry->role == ROLE_OPEN ? file_add() : entry->library->file_of(call);
    if (!call->file && entry->role == ROLE_MOVE && call->arguments[0])
        note_stray_move(call, began, ended);
    if (!call->file)
        return;
    if (entry->describe)
        entry->describe(call);
    NOTE(NOTE_CALL, "", call->file->number, entry->role, call->flags % FIRST_OWN_FLAG,
         began - last_call_end, ended - began);
    last_call_end = ended;
    if (entry->role == ROLE_CLOSE)
        call->file->library = NULL;
    if (entry->role == ROLE_CLOSE || entry->role == ROLE_SYNC)
        writer_flush();
    else
        writer_flush_if_cheap(ended - began);
}

static word pass_on(void *function, const word *w)
{
    return ((word(*)(ENTRY_WORDS))function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8],
                                            w[9], w[10], w[11]);
}

static word pass_inner(const struct call *call, struct binding binding, const word *arguments)
{
    const struct library *library = call->entry->library;
    void *outer = under_way.library;
    under_way.library = binding.library;
    under_way.collective |= call->flags & CALL_COLLECTIVE;
    bool telling = call->entry->role == ROLE_OPEN || under_way.wants_elements;
    if (telling && library->inside && state == RECORDING && lock()) {
        library->inside(call);
        pthread_mutex_unlock(&mutex);
    }
    word result = pass_on(binding.function, arguments);
    if (call->entry->role == ROLE_OPEN && library->inner_handle && (int)result == 0)
        under_way.inner_handle = library->inner_handle(call);
    under_way.library = outer;
    return result;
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
    if (state != RECORDING && entry->role != ROLE_OPEN)
        return pass_on(binding.function, arguments);

    under_way = (struct under_way){.entry = entry, .library = binding.library};
    if ((state == WAITING || library->before) && lock()) {
        if (state == WAITING)
            start();
        if (state == RECORDING && library->before)
            library->before(&call);
        pthread_mutex_unlock(&mutex);
    }
    errno = error;
    int64_t began = now_ns();
    call.result = pass_on(binding.function, arguments);
    int64_t ended = now_ns();
    error = errno;
    /* After a failure, a query would replace the library's account of it. */
    if (state == RECORDING && !library->failed(&call) && lock()) {
        note_call(&call, began, ended);
        pthread_mutex_unlock(&mutex);
    }
    under_way = (struct under_way){0};
    errno = error;
    return call.result;
}
