/* The clock. Between a sample's barrier and its end, nothing runs but the kernel's passes. */
#include "bench/run/worker/measure.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/system/clock.h"
#include "bench/case/system/lustre.h"
#include "bench/run/worker/growth.h"
#include "bench/run/worker/probe.h"
#include "bench/run/worker/syscalls.h"
#include "bench/run/worker/target.h"
#include "bench/run/worker/watchdog.h"
#include "kernels/api/api.h"
#include "kernels/base/map.h"
#include "kernels/base/warning.h"

#include <math.h>
#include <unistd.h>

/* Under gang scheduling, a long sample is suspended every time. */
enum { MOST_TRIES_WHEN_SUSPENDED = 3 };

static const enum metric_id stage_metrics[STAGE_COUNT] = {METRIC_OPEN_S, METRIC_TRANSFER_S,
                                                          METRIC_SYNC_S, METRIC_CLOSE_S};

static void add_time_to(struct running_case *running, enum metric_id id)
{
    double now = clock_now();
    running->sample.number[id] += now - running->stage_start;
    running->stage_start = now;
}

static void stage_done(struct kernel_context *context, enum stage stage)
{
    add_time_to((struct running_case *)context, stage_metrics[stage]);
    probe_stage_done(stage);
    if (stage == STAGE_CLOSE || context->spec->iterations)
        watchdog_progress();
}

static void pause_to_compute(struct kernel_context *context, double seconds)
{
    struct running_case *running = (struct running_case *)context;
    add_time_to(running, METRIC_TRANSFER_S);
    watchdog_postpone(seconds);
    probe_pause();
    for (double left; (left = running->stage_start + seconds - clock_now()) > 0;)
        clock_sleep(left);
    probe_resume();
    add_time_to(running, METRIC_COMPUTE_S);
}

static double elapsed(const struct kernel_context *context)
{
    return clock_now() - ((const struct running_case *)context)->pass_start;
}

/* Other ranks' work off the clock is waited for too, so it has the untimed limit. */
static double clock_off(struct kernel_context *context)
{
    struct running_case *running = (struct running_case *)context;
    probe_pause();
    watchdog_postpone(running->untimed_timeout_s);
    return running->stage_start - running->pass_start;
}

static double clock_on(struct kernel_context *context, double done)
{
    struct running_case *running = (struct running_case *)context;
    watchdog_postpone(clock_now() - running->stage_start - running->untimed_timeout_s);
    watchdog_advance(done);
    probe_resume();
    add_time_to(running, METRIC_COMPUTE_S);
    return running->stage_start - running->pass_start;
}

static void carry(struct kernel_context *context, enum stage stage, double library_s, double wait_s)
{
    double *number = ((struct running_case *)context)->sample.number;
    number[stage_metrics[stage]] += library_s + wait_s;
    number[METRIC_LIBRARY_S] = fmax(number[METRIC_LIBRARY_S], 0) + library_s;
}

static void record_starts(struct kernel_context *context, int64_t own_bytes, int64_t all_bytes)
{
    struct running_case *running = (struct running_case *)context;
    timeline_note(&running->timeline, elapsed(context), own_bytes);
    watchdog_postpone(running->timeout_s_a_byte * (double)all_bytes);
}

static int get_ready(struct running_case *running)
{
    watchdog_restart(running->untimed_timeout_s);
    watchdog_check_driver();
    return running->spec.kernel->before_sample(&running->context);
}

/* The counter is the node's, so one rank reads it. NAN on rank 0 unless the target is Lustre. */
static double lock_callbacks(const struct running_case *running)
{
    return target_is_lustre(running) ? lustre_lock_callbacks() : running->context.rank ? 0 : NAN;
}

/* Leaves this rank's figures for one pass in the case's sample. */
static int run_passes(struct running_case *running, int64_t passes, bool probed)
{
    struct kernel_context *context = &running->context;
    double *number = running->sample.number;
    running->sample = metric_row_empty();
    number[METRIC_TOTAL_S] = number[METRIC_COMPUTE_S] = 0;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        number[stage_metrics[stage]] = 0;
    if (running->spec.stonewall_s > 0)
        running->timeline = (struct timeline){0};
    double callbacks = lock_callbacks(running);
    syscalls_reset();
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    watchdog_restart(running->timeout_s);
    int continued = watchdog_times_continued();
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    if (probed && probe_start(&context->problem))
        return -1;
    running->pass_start = running->stage_start = clock_now();
    for (int64_t i = 0; i < passes; i++)
        if (running->spec.kernel->pass(context))
            return -1;
    probe_stop();
    /* Still on the pass's timeout, since other ranks may be in theirs. */
    running->suspended = watchdog_times_continued() != continued;
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, &running->suspended, 1, MPI_INT, MPI_MAX, context->comm));
    watchdog_restart(running->untimed_timeout_s);

    struct syscall_counts counted = syscalls_counted();
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        number[METRIC_TOTAL_S] += number[stage_metrics[stage]] /= (double)passes;
    number[METRIC_FASTEST_RANK_S] = number[METRIC_TOTAL_S];
    number[METRIC_COMPUTE_S] /= (double)passes;
    number[METRIC_CALLS] = (double)counted.calls / (double)passes;
    number[METRIC_CALL_BYTES] = (double)counted.bytes / (double)passes;
    number[METRIC_LOCKS] = (double)counted.locks / (double)passes;
    callbacks = lock_callbacks(running) - callbacks;
    number[METRIC_LOCK_CALLBACKS] = isnan(callbacks) ? INFINITY : callbacks / (double)passes;
    /* A stall in a sampled call counts many times over. */
    double call_s = fmin(counted.seconds / (double)passes, number[METRIC_TOTAL_S]);
    bool seen = isfinite(counted.seconds);
    number[METRIC_CALL_S] = number[METRIC_ALL_CALL_S] = seen ? call_s : INFINITY;
    number[METRIC_IO_RANKS] = counted.calls > 0;
    running->own_work_s =
        number[METRIC_TRANSFER_S] + (seen ? call_s : 0) + counted.sync_s / (double)passes;
    return 0;
}

/* Learns whether any rank has found wrong data, and keeps the first finding. */
static int agree_on_data(struct running_case *running, enum phase phase, bool *wrong)
{
    struct problem *found = &running->context.wrong;
    int finder;
    if (world_agree(running->world, found, &finder))
        return -1;
    *wrong = found->status;
    if (*wrong && !running->corrupt.status) {
        running->corrupt.status = found->status;
        running->corrupt.phase = phase;
        running->corrupt.rank = finder;
        running->corrupt.message = intern(found->text);
    }
    *found = (struct problem){0};
    return 0;
}

static int verify(struct running_case *running, bool *wrong)
{
    watchdog_enter(PHASE_VERIFY, running->untimed_timeout_s);
    if (running->spec.kernel->verify(&running->context) ||
        agree_on_data(running, PHASE_VERIFY, wrong))
        return -1;
    watchdog_enter(PHASE_TIMED, running->untimed_timeout_s);
    return 0;
}

/* Checks what the latest pass has left. Warm-ups are checked too, so that the same work comes
 * before every sample. */
static int check_data(struct running_case *running, bool is_sample)
{
    const struct order *order = &running->world->order;
    const struct kernel *kernel = running->spec.kernel;
    struct kernel_context *context = &running->context;
    bool wrong = false, every = order->verify == VERIFY_EVERY;
    bool failed = (kernel->after_sample && (kernel->after_sample(context) ||
                                            agree_on_data(running, PHASE_TIMED, &wrong))) ||
                  (every && !wrong && verify(running, &wrong));
    bool unreadable = context->problem.status == STATUS_CORRUPT;
    if (every && is_sample && (!failed || unreadable) && running->corrupt.status != STATUS_ERROR) {
        running->corrupt.checked_samples++;
        running->corrupt.wrong_samples += wrong || unreadable;
    }
    if (failed || !running->corrupt.status)
        return failed ? -1 : 0;
    /* With --keep, the next sample would replace the wrong file. */
    if (!every || order->keep)
        return -1;
    /* So that the driver knows of it, whatever becomes of the later samples. */
    failure_send_verdict(&running->corrupt);
    return 0;
}

/* The first pass, in which MPI says what it has selected. Without a warm-up it moves no data. */
static int observe(struct running_case *running, bool rehearsal)
{
    bool probed = running->world->order.probe == PROBE_FIRST_WARMUP;
    running->context.rehearsal = rehearsal;
    if (get_ready(running))
        return -1;
    mpi_flavour->report_selection(true);
    int result = run_passes(running, 1, probed);
    mpi_flavour->report_selection(false);
    running->context.rehearsal = false;
    return result == 0 && probed ? probe_report(&running->context) : result;
}

/* The untimed sample of an iterating kernel, with stops to read the gauges. */
static int run_with_readings(struct running_case *running, struct growth *growth)
{
    const struct kernel *kernel = running->spec.kernel;
    bool verify_each = running->world->order.verify && (kernel->flags & KERNEL_VERIFY_EACH), wrong;
    struct box all = {.shape = {1, {running->spec.iterations}}};
    int64_t stops = size_min(running->spec.iterations, MOST_READINGS);
    for (int64_t stop = 0; stop < stops; stop++) {
        int64_t passes = box_slice(&all, 0, stop, stops).shape.size[0],
                step = verify_each ? 1 : passes;
        double seconds = 0;
        watchdog_check_driver();
        for (int64_t done = 0; done < passes; done += step) {
            if ((verify_each && get_ready(running)) || run_passes(running, step, false))
                return -1;
            seconds += running->sample.number[METRIC_TOTAL_S] * (double)step;
            if (verify_each && (kernel->verify(&running->context) ||
                                agree_on_data(running, PHASE_TIMED, &wrong) || wrong))
                return -1;
        }
        if (growth_read(growth, passes, seconds))
            return -1;
    }
    growth->evenly = growth->count;
    return 0;
}

/* In a collective pass all ranks end together, so the slowest is the one that worked longest. */
static int find_slowest(struct running_case *running, char *host, int size)
{
    struct kernel_context *context = &running->context;
    struct rank_time slowest = {running->own_work_s, context->rank};
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, &slowest, 1, MPI_DOUBLE_INT, MPI_MAXLOC, context->comm));
    if (context->rank == slowest.rank)
        gethostname(host, (size_t)size - 1);
    running->sample.number[METRIC_SLOWEST_RANK] = slowest.rank;
    running->sample.text[METRIC_SLOWEST_HOST] = host;
    return MPI_CHECK(&context->problem,
                     MPI_Bcast(host, size, MPI_CHAR, slowest.rank, context->comm));
}

/* Unlike the ranks that made a call, these leave out those that only touched metadata. */
static int count_data_ranks(struct running_case *running)
{
    double *number = running->sample.number, most = number[METRIC_CALL_BYTES];
    MPI_TRY(&running->context.problem,
            MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_DOUBLE, MPI_MAX, running->context.comm));
    number[METRIC_DATA_RANKS] = 8 * number[METRIC_CALL_BYTES] >= most;
    return 0;
}

static int send_sample(struct running_case *running, int repetition, const char *start_utc)
{
    double *number = running->sample.number;
    char host[72] = "";
    if (find_slowest(running, host, sizeof host) || count_data_ranks(running) ||
        world_combine(running->world, &running->sample))
        return -1;
    running->sample.text[METRIC_START_UTC] = start_utc;
    number[METRIC_REPETITION] = repetition;
    if (running->context.file_bytes)
        number[METRIC_FILE_BYTES] = (double)running->context.file_bytes;
    /* The data went a way that cannot be seen, such as a mapping, or into no file at all. */
    if (number[METRIC_IO_RANKS] == 0)
        number[METRIC_CALLS] = number[METRIC_CALL_BYTES] = number[METRIC_LOCKS] =
            number[METRIC_IO_RANKS] = number[METRIC_DATA_RANKS] = number[METRIC_CALL_S] =
                number[METRIC_ALL_CALL_S] = NAN;
    if (running->spec.stonewall_s > 0)
        number[METRIC_BYTES] = (double)running->context.pass_bytes;
    event_send_metrics("sample", &running->sample);
    if (running->world->order.probe == PROBE_SAMPLES && probe_report(&running->context))
        return -1;
    if (running->spec.stonewall_s > 0 && repetition == running->world->order.repetitions)
        return timeline_send(&running->timeline, running->stage_start - running->pass_start,
                             &running->context);
    return 0;
}

/* A repetition of 0 is a warm-up. */
static int run_sample(struct running_case *running, struct growth *growth, int repetition)
{
    int64_t iterations = running->spec.iterations;
    struct label start;
    int tries = 0;
    do {
        if (!iterations)
            growth_read_beside_pass(growth);
        if (get_ready(running))
            return -1;
        start = clock_utc();
        if (run_passes(running, size_max(iterations, 1),
                       running->world->order.probe == PROBE_SAMPLES))
            return -1;
        if (!iterations)
            growth_read_beside_pass(growth);
    } while (++tries < MOST_TRIES_WHEN_SUSPENDED && running->suspended && repetition);
    if (running->suspended && repetition)
        context_warn(&running->context, WARN_SUSPENDED,
                     "the job was stopped in all %d tries of a sample, whose time includes that",
                     tries);
    double seconds = running->sample.number[METRIC_TOTAL_S] * (double)(iterations * tries);
    if (check_data(running, repetition) ||
        (repetition && send_sample(running, repetition, start.text)))
        return -1;
    return iterations ? growth_read(growth, iterations * tries, seconds) : 0;
}

static int run_samples(struct running_case *running, struct growth *growth)
{
    const struct order *order = &running->world->order;
    bool iterates = running->spec.iterations > 0, wrong;
    /* A round that only lacks its verification still needs data to verify. */
    bool samples_left = running->task->samples_done < order->repetitions;
    bool rehearsal = !iterates && samples_left && order->warmup == 0;
    if (observe(running, rehearsal) || (iterates && run_with_readings(running, growth)) ||
        (!rehearsal && check_data(running, false)))
        return -1;
    for (int warmup = 1; warmup < order->warmup; warmup++)
        if (run_sample(running, growth, 0))
            return -1;
    for (int done = running->task->samples_done; done < order->repetitions; done++)
        if (run_sample(running, growth, done + 1))
            return -1;
    if (growth_judge(growth) || (order->verify == VERIFY_LAST && verify(running, &wrong)))
        return -1;
    return running->corrupt.status ? -1 : 0;
}

int measure_case(struct running_case *running)
{
    const struct order *order = &running->world->order;
    struct growth growth;
    running->context.stage_done = stage_done;
    running->context.pause = pause_to_compute;
    running->context.elapsed = elapsed;
    running->context.clock_off = clock_off;
    running->context.clock_on = clock_on;
    running->context.carry = carry;
    running->context.record_starts = record_starts;
    growth_start(&growth, running, order->warmup + order->repetitions);
    watchdog_enter(PHASE_TIMED, running->untimed_timeout_s);
    int result = run_samples(running, &growth);
    growth_free(&growth);
    if (running->spec.api && running->spec.api->driver)
        running->facts.text[METRIC_DRIVER] = running->spec.api->driver();
    return result;
}
