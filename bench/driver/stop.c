/* What ends a run before its last round. */
#include "bench/driver/run.h"
#include "bench/launch/outer.h"
#include "bench/launch/slurm.h"
#include "bench/system/clock.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <signal.h>

static volatile sig_atomic_t caught;

static void note_signal(int number)
{
    caught = number;
}

void run_catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        /* nohup has said that a hang-up is none of our business. */
        if (numbers[i] != SIGHUP ||
            (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN))
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int run_signal(void)
{
    return caught;
}

void run_set_deadline(struct run *run)
{
    double now = clock_now();
    if (run->settings.budget_s > 0) {
        run->deadline = now + run->settings.budget_s;
        run->deadline_cause = "the budget was used up";
    }
    double left = run->allocation.job_id ? slurm_seconds_left(run->allocation.job_id) : 0;
    /* Time to end a launch and to remove its files. */
    double end = now + left - fmin(fmax(0.05 * left, 10), fmin(120, left / 2));
    if (left > 0 && (run->deadline == 0 || end < run->deadline)) {
        run->deadline = end;
        run->deadline_cause = "the job's time limit was near";
    }
}

bool run_must_stop(struct run *run)
{
    if (run->stopped)
        return true;
    if (caught || outer_mpirun_has_died()) {
        outer_release_if_orphaned();
        run->stopped = "the run was interrupted";
    } else if (run->store.problem.status) {
        run->stopped = "results could not be written";
    } else if (run->deadline > 0 && clock_now() >= run->deadline) {
        run->stopped = run->deadline_cause;
    }
    return run->stopped;
}
