/* One case, from its parameters to its last event. */
#include "bench/case/case.h"
#include "bench/case/mapping.h"
#include "bench/mpi/verbosity.h"
#include "bench/system/resources.h"
#include "bench/worker/guard.h"
#include "bench/worker/worker.h"

#include <malloc.h>
#include <math.h>
#include <string.h>

#define LEAST_TIMEOUT_SECONDS 60.0
#define SLOWEST_BYTES_A_SECOND (10.0 * MIB)

static int make_hints(const char *mapping, MPI_Info *hints, struct problem *problem)
{
    *hints = MPI_INFO_NULL;
    if (!mapping)
        return 0;
    MPI_TRY(problem, MPI_Info_create(hints));
    struct strings entries = {0};
    mapping_entries(mapping, &entries);
    int result = 0;
    for (size_t i = 0; result == 0 && i < entries.count; i++) {
        char *value = entries.items[i];
        const char *key = strsep(&value, "=");
        result = MPI_CHECK(problem, MPI_Info_set(*hints, key, value));
    }
    strings_free(&entries);
    return result;
}

static double usual_timeout(int64_t bytes)
{
    return ceil(LEAST_TIMEOUT_SECONDS + (double)bytes / SLOWEST_BYTES_A_SECOND);
}

static int set_up(struct trial *trial)
{
    struct worker *worker = trial->worker;
    struct problem *problem = &trial->context.problem;
    if (case_to_spec(trial->task->values, &trial->spec, problem) ||
        trial->spec.kernel->estimate(&trial->spec, &trial->footprint, problem))
        return -1;
    trial->context = (struct kernel_context){.spec = &trial->spec,
                                             .comm = MPI_COMM_WORLD,
                                             .rank = worker->rank,
                                             .ranks = worker->ranks,
                                             .nodes = &worker->nodes,
                                             .seed = (uint64_t)worker->order.seed,
                                             .progress = guard_progress};
    /* Untimed work, such as making a file to read, may be much more than one pass. */
    int64_t pass = trial->footprint.pass_bytes, whole = size_max(pass, trial->footprint.file.total);
    double given = worker->order.timeout_s;
    trial->timeout_s = given > 0 ? given : usual_timeout(pass);
    trial->untimed_timeout_s =
        given > 0 ? 5 + 2 * given * (double)whole / (double)size_max(pass, MIB) + given
                  : 2 * usual_timeout(whole);
    return 0;
}

static void send_verdict(const struct trial *trial, const struct problem *verdict)
{
    struct outgoing event;
    event_start(&event, "verdict");
    event_text(&event, "status", status_name(verdict->status));
    event_integer(&event, "impossible", verdict->status == STATUS_IMPOSSIBLE);
    event_text(&event, "reason", verdict->text);
    worker_send(trial->worker, &event);
}

static void send_setting(const struct trial *trial)
{
    const struct kernel_context *context = &trial->context;
    struct outgoing event;
    event_start(&event, "facts");
    event_text(&event, "chunk_used", shape_format(&context->chunk).text);
    if (trial->site) {
        event_text(&event, "files_used", params[PARAM_FILES].choices[context->files]);
        event_text(&event, "fs_type", trial->site->filesystem.type);
        event_text(&event, "file", strrchr(context->path, '/') + 1);
    } else if (context->path) {
        struct filesystem filesystem;
        struct problem ignored = {0};
        if (context->rank == 0 && filesystem_describe(context->path, &filesystem, &ignored) == 0)
            event_text(&event, "fs_type", filesystem.type);
    }
    worker_send(trial->worker, &event);
}

static int send_outcome(struct trial *trial, double growth_bytes)
{
    struct kernel_context *context = &trial->context;
    int64_t peak = process_peak_bytes();
    /* No rank gets past this before every rank has verified its part. */
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_INT64_T, MPI_MAX, context->comm));
    if (context->rank != 0)
        return 0;
    struct outgoing event;
    event_start(&event, "facts");
    event_text(&event, "verified",
               !trial->worker->order.verify ? "no"
               : context->weak              ? "weak"
                                            : "yes");
    event_integer(&event, "peak_rss_bytes", peak);
    if (!isnan(growth_bytes))
        event_integer(&event, "growth_bytes_per_iter", llround(growth_bytes));
    site_check_striping(trial, &event);
    event_send(&event);
    for (size_t i = 0; i < context->warnings.count; i++) {
        event_start(&event, "warning");
        event_text(&event, "text", context->warnings.items[i]);
        event_send(&event);
    }
    return 0;
}

static int run_kernel(struct trial *trial)
{
    struct kernel_context *context = &trial->context;
    struct problem leak = {0};
    double growth_bytes = NAN;
    if (make_hints(trial->spec.hints, &context->hints, &context->problem) ||
        trial->spec.kernel->prepare(context))
        return -1;
    verbosity_switch(false);
    send_setting(trial);
    process_reset_peak();
    if (trial_measure(trial, &leak, &growth_bytes) || send_outcome(trial, growth_bytes))
        return -1;
    if (leak.status)
        send_verdict(trial, &leak);
    guard_enter(PHASE_FINALIZE, trial->untimed_timeout_s);
    if (trial->spec.kernel->release(context))
        return -1;
    if (context->hints != MPI_INFO_NULL)
        MPI_TRY(&context->problem, MPI_Info_free(&context->hints));
    strings_free(&context->warnings);
#ifdef __GLIBC__
    /* Otherwise this case's freed buffers would count in the next one's memory. */
    if (trial->footprint.memory.largest > 8 * MIB)
        malloc_trim(0);
#endif
    return 0;
}

static int run_or_skip(struct trial *trial)
{
    struct problem skip = {0};
    if (set_up(trial))
        return -1;
    guard_enter(PHASE_PREPARE, trial->untimed_timeout_s);
    guard_check_driver();
    if (site_enter(trial, &skip))
        return -1;
    if (skip.status)
        send_verdict(trial, &skip);
    else if (run_kernel(trial))
        return -1;
    return site_leave(trial);
}

int trial_run(struct worker *worker, const struct task *task)
{
    struct trial trial = {.worker = worker, .task = task};
    if (run_or_skip(&trial) == 0)
        return 0;
    if (trial.context.problem.status)
        worker->problem = trial.context.problem;
    return -1;
}
