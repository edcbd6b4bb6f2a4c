#include "bench/tools/record/preload/call_log.h"

#include "bench/tools/record/notes.h"
#include "bench/tools/record/preload/crash.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

_Atomic enum log_state log_state;
_Thread_local struct log_thread log_thread;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pid_t own_process;
/* The time up to `mark` is in a call that is noted, or waits here for the next one. */
static int64_t mark, pause_ns, library_ns;
static struct recorded_call meetings; /* that follow each other, and may get more */
/* Only the pages that are used take memory. */
static int64_t last_offsets[CALLS_HANDLES][CALL_OPS];
static char paths[FIRST_LIBRARY_PATH + LIBRARY_PATHS][PATH_MAX];
static bool handle_taken[CALLS_HANDLES];

int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void copy_name(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);
    memcpy(to, from, length);
    to[length] = '\0';
}

static void stop_in_child(void)
{
    log_state = LOG_STOPPED;
}

static void note_status(int status, void *unused)
{
    (void)unused;
    if (log_is_own_process())
        tail->status = status;
}

static void note_signal(int signal)
{
    if (log_state == LOG_RECORDING && (log_thread.in_call || log_thread.in_library) &&
        !tail->current.signal)
        tail->current.signal = signal;
}

void log_open(int rank, int ranks)
{
    char host[HOST_NAME_MAX + 1] = "";
    const char *job = getenv("PMIX_NAMESPACE"), *step = getenv("SLURM_STEP_ID");
    if (!writer_open()) {
        log_state = LOG_STOPPED;
        return;
    }
    crash_watch(note_signal);
    writer_begin();
    tail->rank = rank;
    tail->ranks = ranks;
    snprintf(tail->job, sizeof tail->job, "%s %s", job ? job : "", step ? step : "");
    gethostname(host, HOST_NAME_MAX);
    DEFINE(CALLS_PROCESS, host, rank, ranks);
    JOURNAL_NOTE(JOURNAL_NOTES, NOTE_PROCESS, host, rank, ranks);
    own_process = getpid();
    on_exit(note_status, NULL);
    pthread_atfork(NULL, NULL, stop_in_child);
    mark = now_ns();
    log_state = LOG_RECORDING;
}

void log_stop(const char *why)
{
    if (!*tail->obstacle)
        copy_name(tail->obstacle, sizeof tail->obstacle, why);
    log_state = LOG_STOPPED;
}

bool log_is_own_process(void)
{
    return getpid() == own_process;
}

/* Threads share one line of time. */
static void pass_time(int64_t now, int64_t *account)
{
    if (now > mark) {
        *account += now - mark;
        mark = now;
    }
}

static void add_call(struct recorded_call *call)
{
    int64_t *last = &last_offsets[call->handle][call->op], offset = call->offset;
    call->offset = (int64_t)((uint64_t)offset - (uint64_t)*last);
    *last = offset;
    int64_t numbers[CALL_NUMBERS];
    memcpy(numbers, call, sizeof numbers);
    if (log_state == LOG_RECORDING)
        repeats_add(JOURNAL_CALLS, numbers);
    if (!journal_is_open(JOURNAL_CALLS))
        log_state = LOG_STOPPED;
}

static void flush_meetings(void)
{
    if (!meetings.count)
        return;
    add_call(&meetings);
    meetings = (struct recorded_call){0};
}

bool log_enter(void)
{
    if (log_state != LOG_RECORDING || log_thread.in_call)
        return false;
    log_thread.in_call = true;
    pthread_mutex_lock(&mutex);
    log_thread.began = log_thread.ended = now_ns();
    pass_time(log_thread.began, log_thread.in_library ? &library_ns : &pause_ns);
    return true;
}

static void name_current(const char *function, int path)
{
    copy_name(tail->current.function, FUNCTION_BYTES, function);
    tail->current.path = path;
    tail->current.signal = 0;
}

void log_start(const struct recorded_call *call, const char *function, int path)
{
    if (function && !log_thread.in_library)
        name_current(function, path);
    if (call) {
        struct recorded_call *current = &tail->current.call;
        flush_meetings();
        *current = *call;
        current->pause_ns = pause_ns;
        current->library_ns = library_ns;
        current->offset =
            (int64_t)((uint64_t)call->offset - (uint64_t)last_offsets[call->handle][call->op]);
        tail->current.has_call = true;
    }
    /* Describing a path or a new datatype takes us a while, which counts as a pause. */
    if (call &&
        (call->op == OP_MPI_OPEN || call->op == OP_POSIX_OPEN || call->flags & TRAIT_FRESH_TYPE))
        pass_time(now_ns(), &pause_ns);
    pthread_mutex_unlock(&mutex);
}

void log_return(void)
{
    log_thread.ended = now_ns();
    pthread_mutex_lock(&mutex);
    tail->current.has_call = false;
    if (!log_thread.in_library)
        *tail->current.function = '\0';
}

static void take_times(struct recorded_call *call)
{
    call->pause_ns += pause_ns;
    call->library_ns += library_ns;
    pause_ns = library_ns = 0;
    pass_time(log_thread.ended, &call->own_ns);
}

void log_call(struct recorded_call call)
{
    flush_meetings();
    take_times(&call);
    call.flags |= log_thread.in_library ? TRAIT_IN_LIBRARY : 0;
    add_call(&call);
}

void log_progress(void)
{
    pass_time(log_thread.ended, &library_ns);
}

void log_meeting(int group)
{
    if (log_thread.in_library) {
        log_call((struct recorded_call){.op = OP_MEET, .count = 1, .group = group});
        return;
    }
    if (meetings.group != group)
        flush_meetings();
    meetings.group = group;
    meetings.count++;
    take_times(&meetings);
}

void log_leave(void)
{
    pthread_mutex_unlock(&mutex);
    log_thread.in_call = false;
}

void log_enter_library(const char *function, int path)
{
    if (!log_enter())
        return;
    name_current(function, path);
    log_thread.in_library = true;
    log_leave();
}

void log_leave_library(void)
{
    if (log_enter()) {
        *tail->current.function = '\0';
        log_leave();
    }
    log_thread.in_library = false;
}

void log_failure(const char *function, int path, int64_t code, bool loses_data)
{
    if (log_thread.in_library || tail->failed.loses_data)
        return;
    copy_name(tail->failed.function, FUNCTION_BYTES, function);
    copy_name(tail->failed.path, PATH_MAX, path == NO_PATH ? "" : paths[path]);
    tail->failed.code = code;
    tail->failed.loses_data = loses_data;
}

void log_path(int slot, const char *absolute)
{
    if (strcmp(paths[slot], absolute) == 0)
        return;
    copy_name(paths[slot], PATH_MAX, absolute);
    DEFINE(CALLS_PATH, paths[slot], slot);
}

/* The lowest, so that a file that is opened again and again has the same calls each time. */
int log_take_handle(void)
{
    bool *free_one = memchr(handle_taken, false, sizeof handle_taken);
    if (!free_one) {
        log_stop("a rank had more than 4096 files open at once");
        return -1;
    }
    *free_one = true;
    return (int)(free_one - handle_taken);
}

void log_free_handle(int handle)
{
    handle_taken[handle] = false;
}

/* As a destructor it follows our others. Libraries may still close files from theirs. */
__attribute__((destructor(101))) void log_finish(void)
{
    if (log_enter()) {
        flush_meetings();
        log_leave();
    }
    if (tail && log_is_own_process()) {
        tail->exited = true;
        writer_finish();
    }
}
