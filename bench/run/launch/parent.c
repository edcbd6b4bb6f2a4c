#include "bench/run/launch/parent.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/system/clock.h"
#include "bench/case/system/install.h"
#include "bench/case/system/process.h"
#include "bench/case/system/topology.h"
#include "bench/run/launch/slurm.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOST_MARK "host "
#define GENTLE_SIGNAL "URG"
#define START_SECONDS 0.7  /* for the other tasks to be ready for the signal */
#define SCRIPT_SECONDS 4.0 /* the same, behind a script */
#define EXIT_SECONDS 0.3   /* for them to exit, before a bad exit of ours could kill them */

static struct {
    struct strings hosts;
    const char *wake_signal;
    pid_t first_task, driver, mpirun;
} parent;

/* srun may set the same variable for the rank, but not this one. */
static bool under_mpirun(void)
{
    return getenv(mpi_flavour->local_size_variable);
}

bool is_first_task(void)
{
    if (under_mpirun())
        return variable_number(mpi_flavour->rank_variable, 0) == 0;
    return !slurm_step_tasks() || variable_number("SLURM_PROCID", 0) == 0;
}

int parent_mpirun_print_hosts(void)
{
    enum { NAME_BYTES = MPI_MAX_PROCESSOR_NAME };
    char own[NAME_BYTES] = "";
    int rank, ranks, length;
    if (MPI_Init(NULL, NULL) || MPI_Comm_rank(MPI_COMM_WORLD, &rank) ||
        MPI_Comm_size(MPI_COMM_WORLD, &ranks) || MPI_Get_processor_name(own, &length))
        return 1;
    char *all = xcalloc(rank ? 0 : (size_t)ranks, NAME_BYTES);
    int failed =
        MPI_Gather(own, NAME_BYTES, MPI_CHAR, all, NAME_BYTES, MPI_CHAR, 0, MPI_COMM_WORLD);
    for (int i = 0; !failed && rank == 0 && i < ranks; i++)
        printf("\n" HOST_MARK "%s\n", all + (size_t)i * NAME_BYTES);
    free(all);
    return fflush(stdout) || MPI_Finalize() || failed;
}

/* mpirun tells its tasks of no other host, so on several hosts each lends its place to a child. */
static void gather_mpirun_hosts(void)
{
    long long ranks = variable_number(mpi_flavour->size_variable, 0);
    struct text output = {0};
    struct strings lines = {0};
    char own[256] = "localhost";
    if (variable_number(mpi_flavour->local_size_variable, 0) >= ranks) {
        gethostname(own, sizeof own - 1);
        do {
            strings_add(&parent.hosts, own);
        } while (--ranks > 0);
        return;
    }
    if (!process_ask(&output, install_executable(), "internal", "hosts", NULL)) {
        fprintf(stderr, "bench: cannot find the hosts of this mpirun:\n%s", text_string(&output));
        exit(1);
    }
    strings_split(&lines, text_string(&output), '\n');
    for (size_t i = 0; i < lines.count; i++)
        if (starts_with(lines.items[i], HOST_MARK))
            strings_add(&parent.hosts, lines.items[i] + strlen(HOST_MARK));
    strings_free(&lines);
    text_free(&output);
}

const struct strings *parent_mpirun_hosts(void)
{
    return parent.hosts.count ? &parent.hosts : NULL;
}

/* An early exit would end the whole step at a site that sets WaitTime. */
static _Noreturn void idle(void)
{
    sigset_t wakers;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGUSR1);
    sigaddset(&wakers, SIGURG);
    sigaddset(&wakers, SIGTERM);
    signal(SIGINT, SIG_IGN);
    sigprocmask(SIG_BLOCK, &wakers, NULL);
    while (sigwaitinfo(&wakers, NULL) < 0)
        continue;
    _exit(0);
}

/* SIGUSR1 also ends a task that is too slow to be waiting yet. But it would kill a script that
 * wraps bench, whereas SIGURG does nothing to those that do not wait for it. */
static const char *choose_wake_signal(void)
{
    const char *path = intern_format("/proc/%d/comm", (int)getppid());
    struct text name = {0};
    struct problem ignored = {0};
    bool direct =
        read_file(path, 256, &name, &ignored) == 0 && starts_with(text_string(&name), "slurmstepd");
    text_free(&name);
    return direct ? "USR1" : GENTLE_SIGNAL;
}

static void wake_idle_tasks(void)
{
    const char *step =
        intern_format("%s.%lld", slurm_job_id(), variable_number("SLURM_STEP_ID", 0));
    slurm_signal_step(step, parent.wake_signal);
}

static void pass_on(int number)
{
    kill(parent.driver, number);
}

static void sleep_until(double moment)
{
    while (clock_now() < moment)
        clock_sleep(0.02);
}

/* Task 0 itself only waits, so that it can wake the others even after the driver crashes. */
static _Noreturn void wait_for_driver(void)
{
    static const int passed[] = {SIGINT, SIGTERM, SIGHUP};
    double started = clock_now();
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        sigaction(passed[i], &(struct sigaction){.sa_handler = pass_on}, NULL);
    int status = 0;
    while (waitpid(parent.driver, &status, 0) < 0 && errno == EINTR)
        continue;
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        signal(passed[i], SIG_IGN);
    int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    sleep_until(started + START_SECONDS);
    wake_idle_tasks();
    /* A script may take its time before it starts bench, and an early SIGURG is lost. */
    while (equal(parent.wake_signal, GENTLE_SIGNAL) && clock_now() < started + SCRIPT_SECONDS) {
        sleep_until(clock_now() + START_SECONDS);
        wake_idle_tasks();
    }
    if (code)
        sleep_until(clock_now() + EXIT_SECONDS);
    _exit(code);
}

void keep_one_driver(void)
{
    if (under_mpirun()) {
        gather_mpirun_hosts();
        if (!is_first_task())
            exit(0);
        parent.mpirun = getppid();
        host_unbind();
        return;
    }
    if (!is_first_task())
        idle();
    if (slurm_step_tasks())
        host_unbind();
    if (slurm_step_tasks() < 2)
        return;
    parent.wake_signal = choose_wake_signal();
    parent.first_task = getpid();
    signal(SIGUSR1, SIG_IGN);
    parent.driver = fork();
    if (parent.driver < 0) {
        perror("bench: fork");
        wake_idle_tasks();
        exit(1);
    }
    if (parent.driver > 0)
        wait_for_driver();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

void release_idle_tasks_if_orphaned(void)
{
    if (parent.first_task && getppid() != parent.first_task) {
        parent.first_task = 0;
        parent.wake_signal = GENTLE_SIGNAL;
        wake_idle_tasks();
    }
}

/* Not PR_SET_PDEATHSIG, which would also fire when just the thread that started us ends. */
bool parent_mpirun_has_died(void)
{
    return parent.mpirun && getppid() != parent.mpirun;
}
