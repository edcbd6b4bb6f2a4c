/* A rank's life: it starts MPI, takes the order, and runs its cases one after the other. */
#include "bench/run/worker/worker.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/params/case.h"
#include "bench/case/params/mapping.h"
#include "bench/case/system/process.h"
#include "bench/case/system/resources.h"
#include "bench/case/system/scratch.h"
#include "bench/run/worker/measure.h"
#include "bench/run/worker/syscalls.h"
#include "bench/run/worker/target.h"
#include "bench/run/worker/watchdog.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/dataset/dataset.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STARTUP_SECONDS 120.0
#define LEAST_TIMEOUT_SECONDS 60.0
#define SLOWEST_REPLAY 10.0 /* over the program */
#define SLOWEST_BYTES_A_SECOND (10.0 * MIB)

static int make_hints(const struct spec *spec, MPI_Info *hints, struct problem *problem)
{
    const char *mapping = spec->hints;
    if (spec->direct && api_has(spec, API_MPIIO))
        mapping = mapping_overlay("direct_read=true;direct_write=true", mapping ? mapping : "");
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

static int set_up(struct running_case *running)
{
    struct world *world = running->world;
    struct problem *problem = &running->context.problem;
    if (case_to_spec(running->task->values, &running->spec, problem) ||
        dataset_share_maps(&running->spec, MPI_COMM_WORLD, problem) ||
        running->spec.kernel->estimate(&running->spec, &running->footprint, problem))
        return -1;
    if (running->spec.ranks != world->ranks)
        return FAIL(problem, "bench put a case of %lld ranks into a launch of %d",
                    (long long)running->spec.ranks, world->ranks);
    running->context = (struct kernel_context){.spec = &running->spec,
                                               .comm = MPI_COMM_WORLD,
                                               .rank = world->rank,
                                               .ranks = world->ranks,
                                               .nodes = &world->nodes,
                                               .seed = (uint64_t)world->order.seed,
                                               .advance = watchdog_advance,
                                               .progress = watchdog_progress};
    /* Untimed work, such as making a file to read, may be much more than one pass. */
    int64_t pass = running->footprint.pass_bytes,
            whole = size_max(pass, running->footprint.file.total);
    double given = world->order.timeout_s, wall = running->spec.stonewall_s;
    /* A stonewalled pass may move far less than it could, so it earns its time record by record. */
    running->timeout_s = wall + (given > 0 ? given : usual_timeout(wall > 0 ? 0 : pass));
    running->timeout_s_a_byte = given > 0 ? 0 : 1 / SLOWEST_BYTES_A_SECOND;
    running->untimed_timeout_s =
        given > 0 ? 5 + 2 * given * (double)whole / (double)size_max(pass, MIB) + given
                  : 2 * usual_timeout(whole);
    running->untimed_timeout_s += 2 * wall;
    /* A replay's calls may be many and small. */
    running->timeout_s += given > 0 ? 0 : ceil(SLOWEST_REPLAY * running->footprint.known_s);
    running->untimed_timeout_s += ceil(SLOWEST_REPLAY * running->footprint.known_s);
    return 0;
}

static int send_outcome(struct running_case *running)
{
    struct kernel_context *context = &running->context;
    running->facts.number[METRIC_PEAK_RSS] = (double)process_peak_bytes();
    running->facts.text[METRIC_VERIFIED] = !running->world->order.verify ? "no"
                                           : context->weak               ? "weak"
                                                                         : "yes";
    if (context->rank == 0)
        target_check_striping(running);
    /* No rank gets past this before every rank has verified its part. */
    if (world_combine(running->world, &running->facts))
        return -1;
    event_send_metrics("facts", &running->facts);
    for (size_t i = 0; i < context->warnings.count; i++) {
        struct outgoing event;
        event_start(&event, "warning");
        event_text(&event, "tag", context->warnings.items[i].tag);
        event_text(&event, "text", context->warnings.items[i].text);
        event_real(&event, "figure", context->warnings.items[i].figure);
        event_send(&event);
    }
    if (running->leak.status)
        failure_send_verdict(&running->leak);
    return 0;
}

static void send_skip(const struct problem *skip)
{
    failure_send_verdict(&(struct failure){.status = skip->status, .message = skip->text});
}

/* All ranks know of a hazard's wrong data, and a new launch would cost more than the hazard. */
static int report_expected_fault(const struct running_case *running)
{
    if (!kernel_has(&running->spec, KERNEL_HAZARDS) || running->context.problem.status ||
        running->world->problem.status)
        return -1;
    failure_send_verdict(&running->corrupt);
    return 0;
}

static int run_kernel(struct running_case *running)
{
    struct kernel_context *context = &running->context;
    if (make_hints(&running->spec, &context->hints, &context->problem) ||
        running->spec.kernel->prepare(context))
        return -1;
    mpi_flavour->report_selection(false);
    target_report_files(running);
    syscalls_choose_files(running->folder ? running->folder : context->path);
    process_reset_peak();
    if (context->skip.status)
        send_skip(&context->skip);
    else if (measure_case(running) ? report_expected_fault(running) : send_outcome(running))
        return -1;
    syscalls_choose_files(NULL);
    watchdog_enter(PHASE_FINALIZE, running->untimed_timeout_s);
    if (running->spec.kernel->release(context))
        return -1;
    if (context->hints != MPI_INFO_NULL)
        MPI_TRY(&context->problem, MPI_Info_free(&context->hints));
    warnings_free(&context->warnings);
#ifdef __GLIBC__
    /* Otherwise this case's freed buffers would count in the next one's memory. */
    if (running->footprint.memory.largest > 8 * MIB)
        malloc_trim(0);
#endif
    return 0;
}

static int run_or_skip(struct running_case *running)
{
    struct problem skip = {0};
    if (set_up(running))
        return -1;
    watchdog_enter(PHASE_PREPARE, running->untimed_timeout_s);
    watchdog_check_driver();
    if (target_enter(running, &skip))
        return -1;
    if (skip.status)
        send_skip(&skip);
    else if (run_kernel(running))
        return -1;
    return target_leave(running);
}

static void send_index(const char *kind, size_t index)
{
    struct outgoing event;
    event_start(&event, kind);
    event_integer(&event, "index", (int64_t)index);
    event_send(&event);
}

static _Noreturn void fail_case(struct running_case *running)
{
    const struct kernel_context *context = &running->context;
    const struct problem *problem =
        context->problem.status ? &context->problem : &running->world->problem;
    struct failure corrupt = running->corrupt;
    if (problem->status && problem->status != STATUS_CORRUPT)
        watchdog_fail(problem);
    if (!corrupt.status) {
        corrupt.status = STATUS_CORRUPT;
        corrupt.message = problem->text;
    }
    /* Wrong values are known to all ranks. Rank 0's word cannot overtake its samples, but only the
     * rank that found them can tell whether a target of its own is full. */
    bool reports = problem->status || context->rank == (context->folder_shared ? 0 : corrupt.rank);
    watchdog_report(reports ? &corrupt : NULL);
}

static void run_task(struct world *world, size_t index)
{
    struct running_case running = {
        .world = world, .task = &world->order.tasks[index], .facts = metric_row_empty()};
    watchdog_next_task();
    send_index("begin", index);
    if (run_or_skip(&running))
        fail_case(&running);
    send_index("end", index);
}

static int rank_before_init(void)
{
    long long rank = variable_number("PMI_RANK", variable_number("SLURM_PROCID", 0));
    return (int)variable_number(mpi_flavour->rank_variable, variable_number("PMIX_RANK", rank));
}

static int receive_order(struct world *world, char **bytes)
{
    struct problem *problem = &world->problem;
    char digits[ORDER_LENGTH_DIGITS + 1] = "";
    if (world->rank == 0 && !fread(digits, ORDER_LENGTH_DIGITS, 1, stdin))
        return FAIL(problem, "the launcher does not pass standard input on to rank 0");
    long length = strtol(digits, NULL, 10);
    MPI_TRY(problem, MPI_Bcast(&length, 1, MPI_LONG, 0, MPI_COMM_WORLD));
    if (length <= 0 || length > INT_MAX)
        return FAIL(problem, "standard input holds no order from a driver");
    *bytes = xcalloc((size_t)length, 1);
    for (long at = 0; world->rank == 0 && at < length; at += ORDER_PIECE_BYTES) {
        struct outgoing event;
        event_start_urgent(&event, "more");
        if (at)
            event_send(&event);
        if (!fread(*bytes + at, (size_t)size_min(length - at, ORDER_PIECE_BYTES), 1, stdin))
            return FAIL(problem, "the launcher does not pass all of standard input on to rank 0");
    }
    MPI_TRY(problem, MPI_Bcast(*bytes, (int)length, MPI_BYTE, 0, MPI_COMM_WORLD));
    return order_decode(*bytes, (size_t)length, &world->order, problem);
}

static int start_mpi(struct world *world, int wanted_ranks)
{
    struct problem *problem = &world->problem;
    if (MPI_Init(NULL, NULL) != MPI_SUCCESS)
        return FAIL(problem, "MPI_Init failed");
    MPI_TRY(problem, MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    MPI_TRY(problem, MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    MPI_TRY(problem, MPI_Comm_rank(MPI_COMM_WORLD, &world->rank));
    MPI_TRY(problem, MPI_Comm_size(MPI_COMM_WORLD, &world->ranks));
    watchdog_install(world->rank);
    if (world->ranks != wanted_ranks)
        return FAIL(problem,
                    "MPI has %d of the %d ranks: the launcher belongs to another MPI, or "
                    "needs another --mpi in launcher_args",
                    world->ranks, wanted_ranks);
    return 0;
}

static int run_order(struct world *world)
{
    if (world_discover(world))
        return -1;
    /* All ranks have them open by now, and a crash would leave them behind. */
    if (mpi_flavour->shared_memory_prefix)
        scratch_unlink_mapped(mpi_flavour->shared_memory_prefix);
    mpi_flavour->report_selection(false);
    for (size_t i = 0; i < world->order.count; i++)
        run_task(world, i);
    watchdog_next_task();
    watchdog_enter(PHASE_FINALIZE,
                   world->order.timeout_s > 0 ? 10 + world->order.timeout_s : STARTUP_SECONDS);
    target_leave_all(world);
    MPI_TRY(&world->problem, MPI_Comm_free(&world->node_comm));
    return MPI_Finalize() == MPI_SUCCESS ? 0 : FAIL(&world->problem, "MPI_Finalize failed");
}

int worker_main(const char *run_id, int ranks)
{
    static struct world world;
    static char *order_bytes, *mpi_folder;
    world = (struct world){.run_id = run_id, .rank = rank_before_init()};
    /* One stream keeps the libraries' messages in order with our events. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setvbuf(stdout, NULL, _IOLBF, 0);
    watchdog_install(world.rank);
    watchdog_enter(PHASE_PREPARE, STARTUP_SECONDS + 0.05 * ranks);
    /* In a folder of the run's own, the segments of crashed ranks can be found and removed. */
    mpi_folder = scratch_mpi_folder(run_id);
    if ((mkdir(mpi_folder, 0700) == 0 || errno == EEXIST) && mpi_flavour->shared_memory_variable)
        setenv(mpi_flavour->shared_memory_variable, mpi_folder, 0);
    watchdog_set_node_folder(mpi_folder);
    if (world.rank == 0)
        mpi_flavour->request_selection();
    if (start_mpi(&world, ranks) || receive_order(&world, &order_bytes) || run_order(&world))
        watchdog_fail(&world.problem);
    scratch_remove(mpi_folder);
    order_free_decoded(&world.order);
    free(order_bytes);
    return 0;
}
