#include "bench/run/worker/probe.h"

#include "bench/case/protocol/profile.h"
#include "bench/case/system/clock.h"
#include "bench/run/worker/backtrace.h"
#include "bench/run/worker/syscalls.h"
#include "bench/run/worker/world.h"
#include "kernels/base/memory.h"
#include "kernels/kernel.h"

#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

enum { MOST_MARKS = 1024, MARK_FRAMES = 40, MOST_FUNCTIONS = 64 };
#define FIRST_INTERVAL_NS INT64_C(500000)
#define LARGEST_METADATA (64 * KIB) /* a larger call during open or close moves data */

enum timed_call { SMALL_CALL, LARGE_CALL, LOCK_CALL, SYNC_CALL, TIMED_CALLS };

/* A stretch of the pass, since the mark before. */
struct stack_mark {
    double end;
    double in_calls[TIMED_CALLS];
    enum stage stage;
    int depth; /* 0 where the stack says nothing about the stretch */
    void *frames[MARK_FRAMES];
};

/* What is summed over the ranks: nothing but doubles. */
struct call_sums {
    double calls[SIZE_CLASSES], bytes[SIZE_CLASSES], seconds[SIZE_CLASSES];
    double writes, locks, jumps, misaligned, misaligned_s, queued;
};

static struct {
    bool running;
    volatile sig_atomic_t in_call, deaf;
    timer_t timer;
    int64_t interval_ns;
    double origin, held_at, paused_at;
    double holding_s; /* what it costs to hold the ticks for one call, outside the call's time */
    double in_calls[TIMED_CALLS]; /* since the latest mark */
    int count, staged;            /* marks, and those that know their stage */
    int64_t next_offset, block_bytes;
    struct call_sums sums;
} probe;

static struct stack_mark marks[MOST_MARKS];

/* Sampling. */

static void set_timer(void)
{
    struct timespec interval = {probe.interval_ns / 1000000000, probe.interval_ns % 1000000000};
    timer_settime(probe.timer, 0, &(struct itimerspec){interval, interval}, NULL);
}

/* So that a pass of any length fits. */
static void halve_marks(void)
{
    for (size_t i = 0; i < MOST_MARKS / 2; i++) {
        const struct stack_mark *first = &marks[2 * i], *second = first + 1;
        struct stack_mark merged = second->depth ? *second : *first;
        merged.end = second->end;
        for (int kind = 0; kind < TIMED_CALLS; kind++)
            merged.in_calls[kind] = first->in_calls[kind] + second->in_calls[kind];
        marks[i] = merged;
    }
    probe.count /= 2;
    probe.staged /= 2;
    probe.interval_ns *= 2;
    set_timer();
}

static struct stack_mark *add_mark(void)
{
    if (probe.count == MOST_MARKS)
        halve_marks();
    struct stack_mark *mark = &marks[probe.count++];
    mark->end = clock_now() - probe.origin;
    mark->stage = STAGE_CLOSE;
    mark->depth = 0;
    memcpy(mark->in_calls, probe.in_calls, sizeof mark->in_calls);
    memset(probe.in_calls, 0, sizeof probe.in_calls);
    return mark;
}

/* The time is the wall's, since a rank that sleeps or yields is to be seen too. */
static void on_tick(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (!probe.running || probe.deaf)
        return;
    int saved = errno;
    struct stack_mark *mark = add_mark();
    if (!probe.in_call)
        mark->depth = backtrace_capture(info, context, mark->frames, MARK_FRAMES);
    errno = saved;
}

static void mask_ticks(int how)
{
    sigset_t ticks;
    sigemptyset(&ticks);
    sigaddset(&ticks, SIGPROF);
    pthread_sigmask(how, &ticks, NULL);
}

/* A signal could cut a call short, on a network file system above all. */
static void hold_ticks(void)
{
    probe.in_call = true;
    mask_ticks(SIG_BLOCK);
    probe.held_at = clock_now();
}

static void release_ticks(void)
{
    mask_ticks(SIG_UNBLOCK);
    probe.in_call = false;
}

/* Unlike holding them, this takes no system call, which would outweigh a replay's small ones. */
static void ignore_ticks(bool ignore)
{
    atomic_signal_fence(memory_order_seq_cst);
    probe.deaf = ignore;
    atomic_signal_fence(memory_order_seq_cst);
}

static void count_transfer(const struct seen_call *call, double seconds)
{
    struct call_sums *sums = &probe.sums;
    struct stat status;
    if (!probe.block_bytes)
        probe.block_bytes = fstat(call->fd, &status) ? 4 * KIB : size_max(status.st_blksize, 1);
    int class = (int)size_min(ilogb((double)size_max(call->bytes, 1)), SIZE_CLASSES - 1);
    sums->calls[class]++;
    sums->bytes[class] += (double)size_max(call->bytes, 0);
    sums->seconds[class] += seconds;
    sums->writes += call->writes;
    sums->queued += call->queued;
    if (call->offset < 0)
        return;
    sums->jumps += call->offset != probe.next_offset;
    probe.next_offset = call->offset + call->bytes;
    if (call->bytes >= probe.block_bytes && call->offset % probe.block_bytes) {
        sums->misaligned++;
        sums->misaligned_s += seconds;
    }
}

static void after_call(const struct seen_call *call)
{
    int saved = errno;
    double seconds = clock_now() - probe.held_at + probe.holding_s;
    enum timed_call kind = call->kind == SYNCS ? SYNC_CALL : LOCK_CALL;
    if (call->kind == MOVES_DATA) {
        kind = call->bytes > LARGEST_METADATA ? LARGE_CALL : SMALL_CALL;
        count_transfer(call, seconds);
    }
    probe.sums.locks += call->kind == TAKES_LOCK;
    probe.in_calls[kind] += seconds;
    release_ticks();
    errno = saved;
}

/* This cost would otherwise count as the library's, where calls are many. */
static double time_holding(void)
{
    double least = INFINITY;
    for (int i = 0; i < 16; i++) {
        double start = clock_now();
        hold_ticks();
        release_ticks();
        least = fmin(least, clock_now() - start);
    }
    return least;
}

int probe_start(struct problem *problem)
{
    static const struct syscall_watcher watcher = {hold_ticks, after_call};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    memset(&probe, 0, sizeof probe);
    if (sigaction(SIGPROF, &action, NULL) || timer_create(CLOCK_MONOTONIC, &event, &probe.timer))
        return FAIL(problem, "cannot start a timer to sample the stack: %s", strerror(errno));
    probe.holding_s = time_holding();
    probe.interval_ns = FIRST_INTERVAL_NS;
    probe.origin = clock_now();
    probe.running = true;
    syscalls_watch(&watcher);
    set_timer();
    return 0;
}

void probe_stop(void)
{
    if (!probe.running)
        return;
    probe.running = false;
    ignore_ticks(true);
    add_mark();
    syscalls_watch(NULL);
    timer_delete(probe.timer);
}

/* A replay ends a stage with every call. So many marks would crowd out those with a stack. */
static bool is_crowded(void)
{
    return probe.count >= MOST_MARKS / 2 &&
           clock_now() - probe.origin <
               marks[probe.count - 1].end + (double)probe.interval_ns / 1e9;
}

void probe_stage_done(enum stage stage)
{
    if (!probe.running)
        return;
    ignore_ticks(true);
    if (!is_crowded())
        add_mark();
    while (probe.staged < probe.count)
        marks[probe.staged++].stage = stage;
    ignore_ticks(false);
}

void probe_pause(void)
{
    if (!probe.running)
        return;
    ignore_ticks(true);
    probe.paused_at = clock_now();
}

void probe_resume(void)
{
    if (!probe.running)
        return;
    probe.origin += clock_now() - probe.paused_at;
    ignore_ticks(false);
}

/* One rank's time. */

/* After the activities come the stages, for the part of the waiting that was in each. */
enum { SLOTS = ACTIVITY_COUNT + STAGE_COUNT };

struct rank_profile {
    double step_s;
    double steps[TIMELINE_STEPS][SLOTS];
    double spent[ACTIVITY_COUNT];
    struct {
        const char *name;
        double seconds;
    } functions[MOST_FUNCTIONS];
};

/* Spreads `seconds` evenly between two times. */
static void spend(struct rank_profile *own, int slot, double seconds, double start, double end)
{
    if (seconds <= 0 || end <= start)
        return;
    if (slot < ACTIVITY_COUNT)
        own->spent[slot] += seconds;
    for (int step = (int)(start / own->step_s); step < TIMELINE_STEPS && step * own->step_s < end;
         step++) {
        double overlap = fmin(end, (step + 1) * own->step_s) - fmax(start, step * own->step_s);
        own->steps[step][slot] += seconds * overlap / (end - start);
    }
}

static void spend_in_function(struct rank_profile *own, const char *name, double seconds)
{
    for (int i = 0; name && i < MOST_FUNCTIONS; i++) {
        if (own->functions[i].name && own->functions[i].name != name)
            continue;
        own->functions[i].name = name;
        own->functions[i].seconds += seconds;
        return;
    }
}

/* The nearest mark of the same stage that has a stack, or else the mark itself. */
static const struct stack_mark *witness_of(int index)
{
    for (int distance = 0; distance < probe.count; distance++)
        for (int at = index + distance; at >= index - distance; at -= distance ? 2 * distance : 1)
            if (at >= 0 && at < probe.count && marks[at].depth &&
                marks[at].stage == marks[index].stage)
                return &marks[at];
    return &marks[index];
}

/* What a rank does when it is neither in a call nor communicating or compressing. */
static const enum activity usual_in_stage[STAGE_COUNT] = {ACTIVITY_METADATA, ACTIVITY_LIBRARY,
                                                          ACTIVITY_SYNC, ACTIVITY_METADATA};

/* On a replay's clock, our own code does nothing but make the program's calls. */
static void divide_time(struct rank_profile *own, double pass_s, bool replays)
{
    double start = 0;
    own->step_s = pass_s / TIMELINE_STEPS;
    for (int i = 0; i < probe.count; start = marks[i++].end) {
        const struct stack_mark *mark = &marks[i], *witness = witness_of(i);
        enum activity usual = usual_in_stage[mark->stage];
        const enum activity of_call[TIMED_CALLS] = {usual == ACTIVITY_METADATA ? usual
                                                                               : ACTIVITY_CALLS,
                                                    ACTIVITY_CALLS, ACTIVITY_LOCKS, ACTIVITY_SYNC};
        double rest = mark->end - start;
        for (int kind = 0; kind < TIMED_CALLS; kind++) {
            spend(own, (int)of_call[kind], mark->in_calls[kind], start, mark->end);
            rest -= mark->in_calls[kind];
        }
        const char *function;
        enum activity ours = replays && usual == ACTIVITY_LIBRARY ? ACTIVITY_CALLS : usual;
        enum activity activity =
            backtrace_activity(witness->frames, witness->depth, ours, &function);
        activity = activity == ACTIVITY_LIBRARY ? usual : activity;
        spend(own, (int)activity, rest, start, mark->end);
        if (activity == ACTIVITY_WAITING)
            spend(own, ACTIVITY_COUNT + (int)mark->stage, rest, start, mark->end);
        if (activity == ACTIVITY_LIBRARY)
            spend_in_function(own, function, fmax(rest, 0));
    }
    spend(own, ACTIVITY_WAITING, pass_s - start, start, pass_s);
}

/* All ranks' time. */

/* `step` has the ranks' sums. When none works, the ranks wait for what their stage is for: in a
 * transfer, for messages, or for the calls that the C library's threads make. Those in a later
 * stage wait for those in an earlier one. */
static void blame_step(struct profile *profile, const double *step, double step_s, bool queued)
{
    double working = 0, waiting = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        *(slot < ACTIVITY_COUNT ? &working : &waiting) += slot == ACTIVITY_WAITING ? 0 : step[slot];
    double covered = waiting > 0 ? fmin(working, step_s) : step_s;
    for (int activity = 0; working > 0 && activity < ACTIVITY_COUNT; activity++)
        if (activity != ACTIVITY_WAITING)
            profile->blamed[activity] += covered * step[activity] / working;
    for (int stage = 0; waiting > 0 && stage < STAGE_COUNT; stage++) {
        enum activity awaited = stage != STAGE_TRANSFER ? usual_in_stage[stage]
                                : queued                ? ACTIVITY_CALLS
                                                        : ACTIVITY_WAITING;
        double left = step_s - covered, own = step[ACTIVITY_COUNT + stage];
        double seconds = fmin(left, own * fmax(left / waiting, 1));
        profile->blamed[awaited] += seconds;
        covered += seconds;
        waiting -= own;
    }
}

static int add_up(struct kernel_context *context, void *doubles, size_t bytes)
{
    return MPI_CHECK(&context->problem,
                     MPI_Allreduce(MPI_IN_PLACE, doubles, (int)(bytes / sizeof(double)), MPI_DOUBLE,
                                   MPI_SUM, context->comm));
}

/* Leaves the sums of all ranks in `own`. */
static int combine_sums(struct kernel_context *context, struct rank_profile *own,
                        struct profile *profile)
{
    struct call_sums sums = probe.sums;
    if (add_up(context, &sums, sizeof sums) || add_up(context, own->steps, sizeof own->steps) ||
        add_up(context, own->spent, sizeof own->spent))
        return -1;
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        profile->spent[activity] = own->spent[activity] / context->ranks;
    for (int step = 0; step < TIMELINE_STEPS; step++)
        blame_step(profile, own->steps[step], own->step_s, sums.queued > 0);
    memcpy(profile->calls, sums.calls, sizeof sums.calls);
    memcpy(profile->call_bytes, sums.bytes, sizeof sums.bytes);
    memcpy(profile->call_s, sums.seconds, sizeof sums.seconds);
    profile->writes = sums.writes;
    profile->locks = sums.locks;
    profile->jumps = sums.jumps;
    profile->misaligned = sums.misaligned;
    profile->misaligned_s = sums.misaligned_s;
    return 0;
}

struct rank_load {
    double seconds, bytes, block_bytes;
};

static int by_seconds(const void *a, const void *b)
{
    double left = ((const struct rank_load *)a)->seconds,
           right = ((const struct rank_load *)b)->seconds;
    return (left > right) - (left < right);
}

/* The ranks of a faulty host take turns at being the slowest, so the first stands for them all. */
static void count_stragglers(const struct rank_load *loads, int ranks, struct profile *profile)
{
    double least_s = fmax(0.7 * profile->busiest_s, STRAGGLER_FACTOR * profile->peer_s);
    for (int rank = ranks - 1; rank >= 0 && profile->peer_s >= 0; rank--) {
        if (loads[rank].seconds < least_s)
            continue;
        profile->stragglers++;
        profile->busiest_rank = rank;
        profile->busiest_s = loads[rank].seconds;
    }
}

static void compare_loads(const struct rank_load *loads, int ranks, struct profile *profile)
{
    struct rank_load *of_peers = xcalloc((size_t)ranks, sizeof *of_peers);
    int busiest = 0, peers = 0;
    for (int rank = 0; rank < ranks; rank++) {
        busiest = loads[rank].seconds > loads[busiest].seconds ? rank : busiest;
        profile->most_rank_bytes = fmax(profile->most_rank_bytes, loads[rank].bytes);
        profile->block_bytes = fmax(profile->block_bytes, loads[rank].block_bytes);
    }
    struct rank_load most = loads[busiest];
    for (int rank = 0; rank < ranks; rank++)
        if (rank != busiest && 2 * loads[rank].bytes >= most.bytes)
            of_peers[peers++] = loads[rank];
    qsort(of_peers, (size_t)peers, sizeof *of_peers, by_seconds);
    profile->busiest_rank = busiest;
    profile->busiest_s = most.seconds;
    profile->peer_s = peers ? of_peers[peers / 2].seconds : -1;
    count_stragglers(loads, ranks, profile);
    free(of_peers);
}

/* Locks are a way of waiting, and one rank often does the metadata and the sync for all. */
static int find_busiest(struct kernel_context *context, const struct rank_profile *own,
                        struct profile *profile)
{
    struct rank_load load = {own->spent[ACTIVITY_CALLS] + own->spent[ACTIVITY_CODEC] +
                                 own->spent[ACTIVITY_LIBRARY],
                             0, (double)probe.block_bytes};
    for (int class = 0; class < SIZE_CLASSES; class ++)
        load.bytes += probe.sums.bytes[class];
    struct rank_load *loads = xcalloc((size_t)context->ranks, sizeof load);
    int result = MPI_CHECK(&context->problem, MPI_Allgather(&load, sizeof load, MPI_BYTE, loads,
                                                            sizeof load, MPI_BYTE, context->comm));
    compare_loads(loads, context->ranks, profile);
    free(loads);
    gethostname(profile->busiest_host, sizeof profile->busiest_host - 1);
    return result ? result
                  : MPI_CHECK(&context->problem,
                              MPI_Bcast(profile->busiest_host, sizeof profile->busiest_host,
                                        MPI_CHAR, (int)profile->busiest_rank, context->comm));
}

/* On the rank that computed longest. */
static int find_function(struct kernel_context *context, const struct rank_profile *own,
                         struct profile *profile)
{
    struct rank_time longest = {own->spent[ACTIVITY_LIBRARY], context->rank};
    int top = 0;
    for (int i = 1; i < MOST_FUNCTIONS; i++)
        top = own->functions[i].seconds > own->functions[top].seconds ? i : top;
    if (own->functions[top].name && longest.seconds > 0) {
        snprintf(profile->function, sizeof profile->function, "%s", own->functions[top].name);
        profile->function_share = own->functions[top].seconds / longest.seconds;
    }
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_DOUBLE_INT, MPI_MAXLOC, context->comm));
    MPI_TRY(&context->problem, MPI_Bcast(profile->function, sizeof profile->function, MPI_CHAR,
                                         longest.rank, context->comm));
    return MPI_CHECK(&context->problem, MPI_Bcast(&profile->function_share, 1, MPI_DOUBLE,
                                                  longest.rank, context->comm));
}

/* Each row stands for a range of ranks, and shows its first, or the busiest if that is in it. */
static int draw_timeline(struct kernel_context *context, const struct rank_profile *own,
                         struct profile *profile)
{
    int64_t rows = size_min(context->ranks, TIMELINE_RANKS),
            busiest = (int64_t)profile->busiest_rank;
    for (int64_t row = 0; row < rows; row++) {
        int64_t first = row * context->ranks / rows, end = (row + 1) * context->ranks / rows;
        int64_t shown = busiest >= first && busiest < end ? busiest : first;
        profile->timeline_ranks[row] = (double)shown;
        for (int step = 0; shown == context->rank && step < TIMELINE_STEPS; step++) {
            int top = ACTIVITY_WAITING;
            for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
                top = own->steps[step][activity] > own->steps[step][top] ? activity : top;
            profile->timeline[row * TIMELINE_STEPS + step] = (char)('0' + top);
        }
    }
    return MPI_CHECK(&context->problem,
                     MPI_Allreduce(MPI_IN_PLACE, profile->timeline, sizeof profile->timeline,
                                   MPI_BYTE, MPI_BOR, context->comm));
}

int probe_report(struct kernel_context *context)
{
    struct profile profile = {.seconds = probe.count ? marks[probe.count - 1].end : 0};
    struct rank_profile own = {0};
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, &profile.seconds, 1, MPI_DOUBLE, MPI_MAX, context->comm));
    if (profile.seconds <= 0)
        return 0;
    divide_time(&own, profile.seconds, context->spec->kernel->flags & KERNEL_REPLAYS);
    if (find_busiest(context, &own, &profile) || find_function(context, &own, &profile) ||
        draw_timeline(context, &own, &profile) || combine_sums(context, &own, &profile))
        return -1;
    profile_send(&profile);
    return 0;
}
