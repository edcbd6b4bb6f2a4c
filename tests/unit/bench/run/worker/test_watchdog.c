#include "tests/unit/unit.h"

#include "bench/case/system/clock.h"
#include "bench/run/worker/watchdog.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* The alarm is held back until the time is earned, however slow the machine is. */
static _Noreturn void earn_time_and_wait(void)
{
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarms, NULL);
    watchdog_install(1);
    watchdog_restart(0.01);
    watchdog_postpone(1000);
    watchdog_progress();
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    for (double end = clock_now() + 0.3; clock_now() < end;)
        clock_sleep(0.01);
    _exit(0);
}

static void progress_keeps_the_time_that_a_rank_has_earned(void **state)
{
    (void)state;
    int status;
    pid_t rank = fork();
    if (rank == 0)
        earn_time_and_wait();
    assert_int_equal(waitpid(rank, &status, 0), rank);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(progress_keeps_the_time_that_a_rank_has_earned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
