/* The clock. Between a sample's barrier and its end, nothing runs but the kernel's passes. */
#include "bench/worker/measure.h"

#include "bench/mpi/flavour.h"
#include "bench/system/clock.h"
#include "bench/worker/growth.h"
#include "bench/worker/watchdog.h"

static const enum metric_id stage_metrics[STAGE_COUNT] = {METRIC_OPEN_S, METRIC_TRANSFER_S,
                                                          METRIC_SYNC_S, METRIC_CLOSE_S};

static void stage_done(struct kernel_context *context, enum stage stage)
{
    struct running_case *running = (struct running_case *)context;
    double now = clock_now();
    running->sample.number[stage_metrics[stage]] += now - running->stage_start;
    running->stage_start = now;
    if (stage == STAGE_CLOSE || running->spec.iterations)
        watchdog_progress();
}

static int get_ready(struct running_case *running)
{
    watchdog_restart(running->untimed_timeout_s);
    watchdog_check_driver();
    return running->spec.kernel->before_sample(&running->context);
}

/* Leaves the seconds of each stage in the case's sample, and returns their sum through `seconds`.
 */
static int run_passes(struct running_case *running, int64_t passes, double *seconds)
{
    struct kernel_context *context = &running->context;
    running->sample = metric_row_empty();
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        running->sample.number[stage_metrics[stage]] = 0;
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    watchdog_restart(running->timeout_s);
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    double start = running->stage_start = clock_now();
    for (int64_t i = 0; i < passes; i++)
        if (running->spec.kernel->pass(context))
            return -1;
    *seconds = running->stage_start - start;
    /* Still on the pass's timeout, since other ranks may be in theirs. */
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    watchdog_restart(running->untimed_timeout_s);
    return 0;
}

static int audit(struct running_case *running)
{
    const struct kernel *kernel = running->spec.kernel;
    return kernel->after_sample && !running->context.rehearsal
               ? kernel->after_sample(&running->context)
               : 0;
}

/* The first pass, in which MPI says what it has selected. Without a warm-up it moves no data. */
static int observe(struct running_case *running, bool rehearsal)
{
    double seconds;
    running->context.rehearsal = rehearsal;
    if (get_ready(running))
        return -1;
    mpi_flavour->report_selection(true);
    int result = run_passes(running, 1, &seconds);
    mpi_flavour->report_selection(false);
    if (result == 0)
        result = audit(running);
    running->context.rehearsal = false;
    return result;
}

/* The untimed sample of an iterating kernel, with stops to read the gauges. */
static int run_with_readings(struct running_case *running, struct growth *growth)
{
    const struct kernel *kernel = running->spec.kernel;
    bool verify_each = running->world->order.verify && (kernel->flags & KERNEL_VERIFY_EACH);
    struct box all = {.shape = {1, {running->spec.iterations}}};
    int64_t stops = size_min(running->spec.iterations, MOST_READINGS);
    for (int64_t stop = 0; stop < stops; stop++) {
        int64_t passes = box_slice(&all, 0, stop, stops).shape.size[0];
        double total = 0, seconds;
        watchdog_check_driver();
        for (int64_t done = 0; verify_each && done < passes; done++, total += seconds)
            if (get_ready(running) || run_passes(running, 1, &seconds) ||
                kernel->verify(&running->context))
                return -1;
        if ((!verify_each && run_passes(running, passes, &total)) ||
            growth_read(growth, passes, total))
            return -1;
    }
    growth->evenly = growth->count;
    return 0;
}

static int send_sample(struct running_case *running, int repetition, const char *start_utc,
                       double seconds)
{
    double *number = running->sample.number, passes = (double)size_max(running->spec.iterations, 1);
    running->sample.text[METRIC_START_UTC] = start_utc;
    number[METRIC_REPETITION] = repetition;
    if (running->context.file_bytes)
        number[METRIC_FILE_BYTES] = (double)running->context.file_bytes;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        number[stage_metrics[stage]] /= passes;
    number[METRIC_TOTAL_S] = number[METRIC_FASTEST_RANK_S] = seconds / passes;
    return world_report(running->world, "sample", &running->sample);
}

/* A repetition of 0 is a warm-up. */
static int run_sample(struct running_case *running, struct growth *growth, int repetition)
{
    double seconds;
    if (get_ready(running))
        return -1;
    struct label start = clock_utc();
    if (run_passes(running, size_max(running->spec.iterations, 1), &seconds) || audit(running) ||
        (repetition && send_sample(running, repetition, start.text, seconds)))
        return -1;
    return running->spec.iterations ? growth_read(growth, running->spec.iterations, seconds) : 0;
}

static int run_samples(struct running_case *running, struct growth *growth)
{
    const struct order *order = &running->world->order;
    bool iterates = running->spec.iterations > 0;
    /* A round that only lacks its verification still needs data to verify. */
    bool samples_left = running->task->samples_done < order->repetitions;
    if (observe(running, !iterates && samples_left && order->warmup == 0) ||
        (iterates && run_with_readings(running, growth)))
        return -1;
    for (int warmup = 1; warmup < order->warmup; warmup++)
        if (run_sample(running, growth, 0))
            return -1;
    for (int done = running->task->samples_done; done < order->repetitions; done++)
        if (run_sample(running, growth, done + 1))
            return -1;
    return 0;
}

int measure_case(struct running_case *running)
{
    const struct order *order = &running->world->order;
    struct growth growth = {0};
    running->context.stage_done = stage_done;
    if (running->spec.iterations)
        growth_start(&growth, running, order->warmup + order->repetitions);
    watchdog_enter(PHASE_TIMED, running->untimed_timeout_s);
    int result = run_samples(running, &growth);
    if (result == 0 && running->spec.iterations)
        result = growth_judge(&growth);
    growth_free(&growth);
    if (result || !order->verify)
        return result;
    watchdog_enter(PHASE_VERIFY, running->untimed_timeout_s);
    return running->spec.kernel->verify(&running->context);
}
