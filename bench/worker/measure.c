/* The clock. Between a sample's barrier and its end, nothing runs but the kernel's passes. */
#include "bench/mpi/verbosity.h"
#include "bench/system/clock.h"
#include "bench/worker/guard.h"
#include "bench/worker/watch.h"

#include <string.h>

static void stage_done(struct kernel_context *context, enum stage stage)
{
    struct trial *trial = (struct trial *)context;
    double now = clock_now();
    trial->stage_s[stage] += now - trial->stage_start;
    trial->stage_start = now;
    if (stage == STAGE_CLOSE || trial->spec.iterations)
        guard_progress_at(now);
}

static int64_t passes_in_sample(const struct trial *trial)
{
    return size_max(trial->spec.iterations, 1);
}

static int get_ready(struct trial *trial)
{
    guard_restart(trial->untimed_timeout_s);
    guard_check_driver();
    return trial->spec.kernel->before_sample(&trial->context);
}

/* Leaves the seconds of each stage in the trial, and returns their sum through `seconds`. */
static int run_passes(struct trial *trial, int64_t passes, double *seconds)
{
    struct kernel_context *context = &trial->context;
    memset(trial->stage_s, 0, sizeof trial->stage_s);
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    guard_restart(trial->timeout_s);
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    double start = trial->stage_start = clock_now();
    for (int64_t i = 0; i < passes; i++)
        if (trial->spec.kernel->pass(context))
            return -1;
    *seconds = trial->stage_start - start;
    /* Still on the pass's timeout, since other ranks may be in theirs. */
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    guard_restart(trial->untimed_timeout_s);
    return 0;
}

static int audit(struct trial *trial)
{
    const struct kernel *kernel = trial->spec.kernel;
    return kernel->after_sample && !trial->context.rehearsal ? kernel->after_sample(&trial->context)
                                                             : 0;
}

/* The first pass, with Open MPI's verbose output. Without a warm-up it moves no data. */
static int observe(struct trial *trial, bool rehearsal)
{
    double seconds;
    trial->context.rehearsal = rehearsal;
    if (get_ready(trial))
        return -1;
    verbosity_switch(true);
    int result = run_passes(trial, 1, &seconds);
    verbosity_switch(false);
    if (result == 0)
        result = audit(trial);
    trial->context.rehearsal = false;
    return result;
}

/* The untimed sample of an iterating kernel, with stops to read the gauges. */
static int watch_sample(struct trial *trial, struct watch *watch)
{
    const struct kernel *kernel = trial->spec.kernel;
    bool verify_each = trial->worker->order.verify && (kernel->flags & KERNEL_VERIFY_EACH);
    struct box all = {.shape = {1, {trial->spec.iterations}}};
    int64_t stops = size_min(trial->spec.iterations, WATCH_STOPS);
    for (int64_t stop = 0; stop < stops; stop++) {
        int64_t passes = box_slice(&all, 0, stop, stops).shape.size[0];
        double total = 0, seconds;
        guard_check_driver();
        for (int64_t done = 0; verify_each && done < passes; done++, total += seconds)
            if (get_ready(trial) || run_passes(trial, 1, &seconds) ||
                kernel->verify(&trial->context))
                return -1;
        if ((!verify_each && run_passes(trial, passes, &total)) ||
            watch_record(watch, passes, total))
            return -1;
    }
    watch->watched = watch->count;
    return 0;
}

static int send_sample(struct trial *trial, int repetition, const char *start_utc, double seconds)
{
    struct kernel_context *context = &trial->context;
    struct {
        double seconds;
        int rank;
    } ends[2] = {{seconds, context->rank},
                 {-seconds, context->rank}}; /* the slowest, and the fastest */
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, ends, 2, MPI_DOUBLE_INT, MPI_MAXLOC, context->comm));
    MPI_TRY(&context->problem,
            MPI_Bcast(trial->stage_s, STAGE_COUNT, MPI_DOUBLE, ends[0].rank, context->comm));
    double passes = (double)passes_in_sample(trial);
    struct outgoing event;
    event_start(&event, "sample");
    event_integer(&event, "repetition", repetition);
    event_text(&event, "start_utc", start_utc);
    event_integer(&event, "file_bytes", context->file_bytes);
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        event_real(&event, stage_names[stage], trial->stage_s[stage] / passes);
    event_real(&event, "total_s", ends[0].seconds / passes);
    event_real(&event, "fastest_rank_s", -ends[1].seconds / passes);
    worker_send(trial->worker, &event);
    return 0;
}

/* A repetition of 0 is a warm-up. */
static int run_sample(struct trial *trial, struct watch *watch, int repetition)
{
    double seconds;
    if (get_ready(trial))
        return -1;
    struct label start = clock_utc();
    if (run_passes(trial, passes_in_sample(trial), &seconds) || audit(trial) ||
        (repetition && send_sample(trial, repetition, start.text, seconds)))
        return -1;
    return trial->spec.iterations ? watch_record(watch, trial->spec.iterations, seconds) : 0;
}

static int run_samples(struct trial *trial, struct watch *watch)
{
    const struct order *order = &trial->worker->order;
    bool iterates = trial->spec.iterations > 0;
    /* A round that only lacks its verification still needs data to verify. */
    bool samples_left = trial->task->samples_done < order->repetitions;
    if (observe(trial, !iterates && samples_left && order->warmup == 0) ||
        (iterates && watch_sample(trial, watch)))
        return -1;
    for (int warmup = 1; warmup < order->warmup; warmup++)
        if (run_sample(trial, watch, 0))
            return -1;
    for (int done = trial->task->samples_done; done < order->repetitions; done++)
        if (run_sample(trial, watch, done + 1))
            return -1;
    return 0;
}

int trial_measure(struct trial *trial, struct problem *leak, double *growth_bytes)
{
    const struct order *order = &trial->worker->order;
    struct watch watch = {0};
    trial->context.stage_done = stage_done;
    if (trial->spec.iterations)
        watch_create(&watch, trial, order->warmup + order->repetitions);
    guard_enter(PHASE_TIMED, trial->untimed_timeout_s);
    int result = run_samples(trial, &watch);
    if (result == 0 && trial->spec.iterations)
        result = watch_judge(&watch, leak, growth_bytes);
    watch_free(&watch);
    if (result || !order->verify)
        return result;
    guard_enter(PHASE_VERIFY, trial->untimed_timeout_s);
    return trial->spec.kernel->verify(&trial->context);
}
