#include "bench/worker/guard.h"

#include "bench/protocol/event.h"
#include "bench/system/clock.h"
#include "bench/system/scratch.h"
#include "bench/worker/frames.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define PING_EVERY_SECONDS 2.0
#define ANSWER_SECONDS 20.0
#define LINGER_SECONDS 10.0

enum { MOST_SCRATCH_FOLDERS = 257 };

static const char *const phase_names[] = {"prepare", "timed", "verify", "finalize"};

static const struct {
    int number;
    const char *name;
} fatal_signals[] = {{SIGSEGV, "SIGSEGV"},
                     {SIGBUS, "SIGBUS"},
                     {SIGABRT, "SIGABRT"},
                     {SIGFPE, "SIGFPE"},
                     {SIGILL, "SIGILL"}};

/* Signal handlers read this. */
static struct {
    int rank;
    pthread_t main_thread;
    volatile size_t tasks_begun;
    volatile enum phase phase;
    volatile double allowed_s, last_progress;
    struct label allowed;
    char probe[PATH_MAX];
    const char *scratch[MOST_SCRATCH_FOLDERS];
    volatile size_t scratch_count;
    atomic_flag reported;
} guard = {.reported = ATOMIC_FLAG_INIT};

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
    event_text(&event, "phase", phase_names[guard.phase]);
    event_integer(&event, "seconds", (int64_t)guard.allowed_s + 1);
    if (guard.rank == 0)
        event_send(&event);
}

static void remove_scratch(void)
{
    for (size_t i = 0; i < guard.scratch_count; i++)
        scratch_remove(guard.scratch[i]);
}

/* On a full disk, libraries report success, hang or crash. A write of our own tells. */
static const char *probe_target(void)
{
    static const char zeros[1 << 20];
    int fd = open(guard.probe, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), cause = fd < 0 ? errno : 0;
    if (fd >= 0 && !write_fully(fd, zeros, sizeof zeros))
        cause = errno;
    if (fd >= 0 && close(fd) != 0)
        cause = errno;
    unlink(guard.probe);
    if (cause == ENOSPC)
        return "no space is left on the target";
    if (cause == EDQUOT)
        return "the quota on the target is used up";
    return cause == EROFS ? "the target is read-only" : "";
}

static void start_failure(struct outgoing *event, enum status status)
{
    event_start_urgent(event, "failure");
    event_text(event, "status", status_name(status));
    event_integer(event, "impossible", status == STATUS_IMPOSSIBLE);
    event_text(event, "phase", phase_names[guard.phase]);
    event_integer(event, "rank", guard.rank);
    event_integer(event, "begun", (int64_t)guard.tasks_begun);
}

static void send_failure(struct outgoing *event)
{
    event_send(event);
    event_start_urgent(event, "cause");
    event_text(event, "text", guard.probe[0] ? probe_target() : "");
    event_send(event);
}

static _Noreturn void linger(void)
{
    for (double end = clock_now() + LINGER_SECONDS; clock_now() < end;)
        clock_sleep(1);
    remove_scratch();
    _exit(1);
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    struct outgoing event;
    if (!atomic_flag_test_and_set(&guard.reported)) {
        start_failure(&event, STATUS_CRASH);
        for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
            if (fatal_signals[i].number == number)
                event_text(&event, "reason", fatal_signals[i].name);
        frames_report(guard.rank, info, context, &event);
        send_failure(&event);
    }
    raise(number);
}

static void on_alarm(int number, siginfo_t *info, void *context)
{
    /* The main thread's stack is the one that shows where the rank hangs. */
    if (!pthread_equal(pthread_self(), guard.main_thread)) {
        pthread_kill(guard.main_thread, number);
        return;
    }
    double left = guard.last_progress + guard.allowed_s - clock_now();
    if (left > 0) {
        int interrupted_errno = errno;
        arm(left);
        announce();
        errno = interrupted_errno;
        return;
    }
    if (atomic_flag_test_and_set(&guard.reported))
        _exit(1);
    struct outgoing event;
    start_failure(&event, STATUS_TIMEOUT);
    event_text(&event, "reason", "no progress for ");
    event_more(&event, guard.allowed.text);
    frames_report(guard.rank, info, context, &event);
    send_failure(&event);
    linger();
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

void guard_install(int rank)
{
    static char stack[1 << 18]; /* for a crash that is a stack overflow */
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    frames_prepare();
    guard.rank = rank;
    guard.main_thread = pthread_self();
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        handle(fatal_signals[i].number, on_fatal_signal, SA_RESETHAND);
    handle(SIGALRM, on_alarm, SA_RESTART);
    handle(SIGTERM, on_termination, SA_RESETHAND);
    signal(SIGXFSZ, SIG_IGN);
}

void guard_restart(double seconds)
{
    guard_progress();
    if (seconds != guard.allowed_s)
        guard.allowed = format_seconds(seconds);
    guard.allowed_s = seconds;
    arm(seconds);
}

void guard_enter(enum phase phase, double seconds)
{
    guard.phase = phase;
    guard_restart(seconds);
    announce();
}

void guard_next_task(void)
{
    guard.tasks_begun++;
}

void guard_progress(void)
{
    guard.last_progress = clock_now();
}

void guard_progress_at(double now)
{
    guard.last_progress = now;
}

void guard_set_probe_folder(const char *folder)
{
    guard.probe[0] = '\0';
    if (folder)
        snprintf(guard.probe, sizeof guard.probe, "%s/probe-%d", folder, guard.rank);
}

void guard_add_scratch(const char *folder)
{
    if (guard.scratch_count < MOST_SCRATCH_FOLDERS) {
        guard.scratch[guard.scratch_count] = folder;
        guard.scratch_count++;
    }
}

static bool driver_answers(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char answer;
    for (double end = clock_now() + ANSWER_SECONDS; clock_now() < end; guard_progress())
        if (poll(&input, 1, 100) > 0)
            return read(STDIN_FILENO, &answer, 1) == 1;
    return false;
}

void guard_check_driver(void)
{
    static double last_answer;
    if (last_answer == 0)
        last_answer = clock_now();
    if (guard.rank != 0 || clock_now() < last_answer + PING_EVERY_SECONDS)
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

void guard_fail(const struct problem *problem)
{
    struct outgoing event;
    guard_restart(2 * LINGER_SECONDS);
    if (!atomic_flag_test_and_set(&guard.reported)) {
        fflush(NULL);
        start_failure(&event, problem->status);
        event_text(&event, "reason", problem->text);
        send_failure(&event);
    }
    linger();
}
