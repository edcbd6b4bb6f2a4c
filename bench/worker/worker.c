#include "bench/worker/worker.h"

#include "bench/mpi/verbosity.h"
#include "bench/system/scratch.h"
#include "bench/worker/guard.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define STARTUP_SECONDS 120.0

void worker_send(const struct worker *worker, struct outgoing *event)
{
    if (worker->rank == 0)
        event_send(event);
}

int worker_agree(struct worker *worker, struct problem *shared)
{
    int first = shared->status ? worker->rank : worker->ranks;
    MPI_TRY(&worker->problem,
            MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD));
    if (first < worker->ranks)
        MPI_TRY(&worker->problem,
                MPI_Bcast(shared, sizeof *shared, MPI_BYTE, first, MPI_COMM_WORLD));
    return 0;
}

static int rank_before_init(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value)
            return (int)strtol(value, NULL, 10);
    }
    return 0;
}

/* In a folder of the run's own, the segments of crashed ranks can be found and removed. */
static char *confine_shared_memory(const char *run_id)
{
    char *folder = scratch_mpi_folder(run_id);
    if (mkdir(folder, 0700) == 0 || errno == EEXIST)
        setenv(OMPI_MAJOR_VERSION < 5 ? "OMPI_MCA_btl_vader_backing_directory"
                                      : "OMPI_MCA_btl_sm_backing_directory",
               folder, 0);
    return folder;
}

static int read_input(char *bytes, size_t length, struct problem *problem)
{
    while (length) {
        ssize_t got = read(STDIN_FILENO, bytes, length);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return FAIL(problem, "the launcher does not pass standard input on to rank 0");
        bytes += got;
        length -= (size_t)got;
    }
    return 0;
}

static int receive_order(struct worker *worker, char **bytes)
{
    struct problem *problem = &worker->problem;
    char digits[ORDER_LENGTH_DIGITS + 1] = "";
    if (worker->rank == 0 && read_input(digits, ORDER_LENGTH_DIGITS, problem))
        return -1;
    long length = strtol(digits, NULL, 10);
    MPI_TRY(problem, MPI_Bcast(&length, 1, MPI_LONG, 0, MPI_COMM_WORLD));
    if (length <= 0 || length > INT_MAX)
        return FAIL(problem, "standard input holds no order from a driver");
    *bytes = xcalloc((size_t)length, 1);
    if (worker->rank == 0 && read_input(*bytes, (size_t)length, problem))
        return -1;
    MPI_TRY(problem, MPI_Bcast(*bytes, (int)length, MPI_BYTE, 0, MPI_COMM_WORLD));
    return order_decode(*bytes, (size_t)length, &worker->order, problem);
}

static int start_mpi(struct worker *worker, int wanted_ranks)
{
    struct problem *problem = &worker->problem;
    if (MPI_Init(NULL, NULL) != MPI_SUCCESS)
        return FAIL(problem, "MPI_Init failed");
    MPI_TRY(problem, MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    MPI_TRY(problem, MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    MPI_TRY(problem, MPI_Comm_rank(MPI_COMM_WORLD, &worker->rank));
    MPI_TRY(problem, MPI_Comm_size(MPI_COMM_WORLD, &worker->ranks));
    guard_install(worker->rank);
    if (worker->ranks != wanted_ranks)
        return FAIL(problem,
                    "MPI has %d of the %d ranks: the launcher belongs to another MPI, or "
                    "needs another --mpi in launcher_args",
                    worker->ranks, wanted_ranks);
    return 0;
}

static int run_order(struct worker *worker)
{
    if (nodes_discover(worker) || nodes_report(worker))
        return -1;
    verbosity_switch(false);
    for (size_t i = 0; i < worker->order.count; i++) {
        struct outgoing event;
        guard_next_task();
        event_start(&event, "begin");
        event_integer(&event, "index", (int64_t)i);
        worker_send(worker, &event);
        if (trial_run(worker, &worker->order.tasks[i]))
            return -1;
        event_start(&event, "end");
        event_integer(&event, "index", (int64_t)i);
        worker_send(worker, &event);
    }
    guard_next_task();
    guard_enter(PHASE_FINALIZE,
                worker->order.timeout_s > 0 ? 10 + worker->order.timeout_s : STARTUP_SECONDS);
    sites_close(worker);
    MPI_TRY(&worker->problem, MPI_Comm_free(&worker->node_comm));
    return MPI_Finalize() == MPI_SUCCESS ? 0 : FAIL(&worker->problem, "MPI_Finalize failed");
}

int worker_main(const char *run_id, int ranks)
{
    static struct worker worker;
    static char *order_bytes, *mpi_folder;
    worker = (struct worker){.run_id = run_id, .rank = rank_before_init()};
    /* One stream keeps the libraries' messages in order with our events. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setvbuf(stdout, NULL, _IOLBF, 0);
    guard_install(worker.rank);
    guard_enter(PHASE_PREPARE, STARTUP_SECONDS + 0.05 * ranks);
    mpi_folder = confine_shared_memory(run_id);
    guard_add_scratch(mpi_folder);
    if (worker.rank == 0)
        verbosity_request();
    if (start_mpi(&worker, ranks) || receive_order(&worker, &order_bytes) || run_order(&worker))
        guard_fail(&worker.problem);
    scratch_remove(mpi_folder);
    order_free_decoded(&worker.order);
    free(order_bytes);
    return 0;
}
