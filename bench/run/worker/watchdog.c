#include "bench/run/worker/watchdog.h"

#include "bench/case/system/clock.h"
#include "bench/case/system/lustre_room.h"
#include "bench/case/system/scratch.h"
#include "bench/run/worker/backtrace.h"
#include "bench/run/worker/syscalls.h"
#include "kernels/base/files.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define PING_EVERY_SECONDS 2.0
#define LINGER_SECONDS 10.0
/* Past the deadline, for a system call to return and for SIGCONT to arrive. */
#define GRACE_SECONDS 0.05
/* A rank is slow and not hung if data has moved within this last share of its time. */
#define RECENT_SHARE 0.25
/* The driver ends a launch well within this time of the first report. */
#define YIELD_SECONDS 5.0

enum { MOST_SCRATCH_FOLDERS = 257, ANSWER_SECONDS = 20, RANKS_THAT_ALWAYS_REPORT = 8 };

/* Signal handlers read this. */
static struct {
    int rank;
    pthread_t main_thread;
    volatile size_t tasks_begun;
    volatile enum phase phase;
    volatile double allowed_s, last_progress;
    volatile double done, last_advance; /* of the present pass */
    volatile sig_atomic_t overdue, times_continued;
    char probe[PATH_MAX], probe_folder[PATH_MAX];
    const char *node_folder;
    const char *scratch[MOST_SCRATCH_FOLDERS];
    volatile size_t scratch_count;
    atomic_flag reported;
} watchdog = {.phase = PHASE_PREPARE, .reported = ATOMIC_FLAG_INIT};

static void arm(double seconds)
{
    time_t whole = (time_t)seconds;
    struct itimerval timer = {.it_value = {whole, 1 + (long)((seconds - (double)whole) * 999998)}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

static void announce(void)
{
    struct outgoing event;
    event_start_urgent(&event, "phase");
    event_integer(&event, "phase", watchdog.phase);
    event_integer(&event, "seconds", (int64_t)watchdog.allowed_s + 1);
    if (watchdog.rank == 0)
        event_send(&event);
}

static void remove_scratch(void)
{
    for (size_t i = 0; i < watchdog.scratch_count; i++)
        scratch_remove(watchdog.scratch[i]);
}

/* On a full disk, libraries report success, hang or crash. A write of our own tells. */
static const char *probe_target(void)
{
    static const char zeros[1 << 20];
    static char sentence[200];
    /* Our own file would be put on another OST. */
    const char *ost = lustre_full_ost(watchdog.probe_folder);
    if (ost) {
        stpcpy(stpcpy(stpcpy(sentence, "the OST "), ost),
               " is full, although others have room: stripe the file over more OSTs");
        return sentence;
    }
    int fd = open(watchdog.probe, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), cause = fd < 0 ? errno : 0;
    if (fd >= 0 && !write_fully(fd, zeros, sizeof zeros))
        cause = errno;
    if (fd >= 0 && close(fd) != 0)
        cause = errno;
    unlink(watchdog.probe);
    if (cause == ENOSPC)
        return "no space is left on the target";
    if (cause == EDQUOT)
        return "the quota on the target is used up";
    return cause == EROFS ? "the target is read-only" : "";
}

static void sleep_through_signals(double seconds)
{
    for (double end = clock_now() + seconds; clock_now() < end;)
        clock_sleep(1);
}

/* When one rank hangs, all time out. Their backtraces would bury the one that matters, and their
 * probes could fill the target. So the ranks of a node that fail alike race to make a folder. */
static bool another_rank_reports(const struct failure *failure)
{
    char path[PATH_MAX];
    if (watchdog.rank < RANKS_THAT_ALWAYS_REPORT || !watchdog.node_folder)
        return false;
    const char *function = failure->function ? failure->function : "";
    uint64_t kind = hash_bytes(function, strlen(function)) + 2 * failure->status + failure->slow;
    stpcpy(stpcpy(stpcpy(path, watchdog.node_folder), "/failure"),
           event_digits((int64_t)kind).text);
    return mkdir(path, 0700) != 0 && errno == EEXIST;
}

static void send_failure(struct failure failure)
{
    struct outgoing event;
    if (another_rank_reports(&failure))
        sleep_through_signals(YIELD_SECONDS);
    if (!failure.phase) {
        failure.phase = watchdog.phase;
        failure.rank = watchdog.rank;
    }
    event_start_urgent(&event, "failure");
    failure_to_event(&failure, &event);
    event_integer(&event, "begun", (int64_t)watchdog.tasks_begun);
    event_send(&event);
    backtrace_print(watchdog.rank);
    event_start_urgent(&event, "cause");
    event_text(&event, "text", watchdog.probe[0] ? probe_target() : "");
    event_send(&event);
}

static _Noreturn void linger(void)
{
    sleep_through_signals(LINGER_SECONDS);
    remove_scratch();
    _exit(1);
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    /* A damaged heap brings down other threads too, which must not cut the report short. */
    if (atomic_flag_test_and_set(&watchdog.reported))
        clock_sleep(1);
    else
        send_failure((struct failure){
            .status = STATUS_CRASH, .signal = number, .function = backtrace_take(info, context)});
    signal(number, SIG_DFL);
    raise(number);
}

static void on_alarm(int number, siginfo_t *info, void *context)
{
    /* The main thread's stack is the one that shows where the rank hangs. */
    if (!pthread_equal(pthread_self(), watchdog.main_thread)) {
        pthread_kill(watchdog.main_thread, number);
        return;
    }
    double now = clock_now(), left = watchdog.last_progress + watchdog.allowed_s - now;
    if (left > 0 || !watchdog.overdue) {
        int interrupted_errno = errno;
        watchdog.overdue = left <= 0;
        arm(left > 0 ? fmin(left, watchdog.allowed_s) : GRACE_SECONDS);
        announce();
        errno = interrupted_errno;
        return;
    }
    if (atomic_flag_test_and_set(&watchdog.reported))
        _exit(1);
    struct syscall_counts counted = syscalls_counted();
    double idle_s = now - fmax(counted.last_moved, watchdog.last_advance);
    bool slow = idle_s < GRACE_SECONDS + RECENT_SHARE * watchdog.allowed_s;
    const char *function = backtrace_take(info, context);
    send_failure(
        (struct failure){.status = STATUS_TIMEOUT,
                         .slow = slow,
                         .awaits_peers = backtrace_awaits_peers(),
                         .waited_s = slow ? watchdog.allowed_s : fmin(idle_s, watchdog.allowed_s),
                         .done = watchdog.done,
                         .moved_bytes = watchdog.phase == PHASE_TIMED ? counted.bytes : 0,
                         .function = slow ? NULL : function});
    linger();
}

/* Time in which the job was suspended is no time without progress. */
static void on_continue(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    int interrupted_errno = errno;
    watchdog_progress();
    watchdog.times_continued++;
    announce();
    errno = interrupted_errno;
}

/* When a job is cancelled, the driver can start nothing more to clean up. */
static void on_termination(int number, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    remove_scratch();
    raise(number);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *), unsigned flags)
{
    struct sigaction action = {.sa_sigaction = handler,
                               .sa_flags = (int)(SA_SIGINFO | SA_ONSTACK | flags)};
    sigaction(number, &action, NULL);
}

void watchdog_install(int rank)
{
    static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
    static char stack[1 << 18]; /* for a crash that is a stack overflow */
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    backtrace_prepare();
    event_set_rank(rank);
    watchdog.rank = rank;
    watchdog.main_thread = pthread_self();
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        handle(fatal_signals[i], on_fatal_signal, 0);
    handle(SIGALRM, on_alarm, SA_RESTART);
    handle(SIGCONT, on_continue, SA_RESTART);
    handle(SIGTERM, on_termination, SA_RESETHAND);
    signal(SIGXFSZ, SIG_IGN);
}

void watchdog_restart(double seconds)
{
    watchdog.last_progress = clock_now();
    watchdog.allowed_s = seconds;
    watchdog.done = watchdog.overdue = 0;
    arm(seconds);
}

void watchdog_enter(enum phase phase, double seconds)
{
    watchdog.phase = phase;
    watchdog_restart(seconds);
    announce();
}

void watchdog_next_task(void)
{
    watchdog.tasks_begun++;
}

/* Keeps the time that a postponement has earned: other ranks may still need it. */
void watchdog_progress(void)
{
    watchdog.last_progress = fmax(watchdog.last_progress, clock_now());
}

void watchdog_advance(double done)
{
    watchdog.done = done;
    watchdog.last_advance = clock_now();
}

void watchdog_postpone(double seconds)
{
    watchdog.last_progress += seconds;
    watchdog.last_advance = clock_now() + seconds;
}

int watchdog_times_continued(void)
{
    return watchdog.times_continued;
}

void watchdog_set_probe_folder(const char *folder)
{
    watchdog.probe[0] = '\0';
    snprintf(watchdog.probe_folder, sizeof watchdog.probe_folder, "%s", folder ? folder : "");
    if (folder)
        snprintf(watchdog.probe, sizeof watchdog.probe, "%s/probe-%d", folder, watchdog.rank);
}

void watchdog_set_node_folder(const char *folder)
{
    watchdog.node_folder = folder;
    watchdog_add_scratch(folder);
}

void watchdog_add_scratch(const char *folder)
{
    if (watchdog.scratch_count < MOST_SCRATCH_FOLDERS) {
        watchdog.scratch[watchdog.scratch_count] = folder;
        watchdog.scratch_count++;
    }
}

static bool driver_answers(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char answer;
    /* Counted and not timed, since the job may be suspended meanwhile. */
    for (int polls = 0; polls < 10 * ANSWER_SECONDS; polls++, watchdog_progress())
        if (poll(&input, 1, 100) > 0)
            return read(STDIN_FILENO, &answer, 1) == 1;
    return false;
}

void watchdog_check_driver(void)
{
    static double last_answer;
    if (last_answer == 0)
        last_answer = clock_now();
    if (watchdog.rank != 0 || clock_now() < last_answer + PING_EVERY_SECONDS)
        return;
    struct outgoing event;
    event_start_urgent(&event, "ping");
    event_send(&event);
    if (driver_answers()) {
        last_answer = clock_now();
        return;
    }
    event_start_urgent(&event, "orphaned");
    event_send(&event);
    remove_scratch();
    MPI_Abort(MPI_COMM_WORLD, 1);
    _exit(1);
}

/* An error's message starts with the call, up to a colon or a number: "H5Dwrite: ...", "pwrite at
 * byte 12: ...". */
static struct label failed_call(const char *message)
{
    int length = 0;
    while (message[length] && message[length] != ':' &&
           !(message[length] == ' ' && isdigit((unsigned char)message[length + 1])))
        length++;
    struct label call;
    snprintf(call.text, sizeof call.text, "%.*s", length, message);
    return call;
}

void watchdog_report(const struct failure *failure)
{
    watchdog_restart(2 * LINGER_SECONDS);
    if (!atomic_flag_test_and_set(&watchdog.reported) && failure) {
        fflush(NULL);
        send_failure(*failure);
    }
    linger();
}

void watchdog_fail(const struct problem *problem)
{
    struct label call = failed_call(problem->text);
    watchdog_report(
        &(struct failure){.status = problem->status,
                          .message = problem->text,
                          .function = problem->status == STATUS_ERROR ? call.text : NULL});
}
