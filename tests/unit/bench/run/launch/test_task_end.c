#include "tests/unit/unit.h"

#include "bench/run/launch/slurm.h"

#include <signal.h>

static struct task_end after(const char *first, const char *second)
{
    struct task_end end = {0};
    slurm_read_task_end(first, &end);
    slurm_read_task_end(second, &end);
    return end;
}

static void the_task_that_failed_outranks_those_that_were_killed(void **state)
{
    (void)state;
    const char *killed = "srun: error: n[1-2]: tasks 0,2-3: Killed";
    const char *exited = "srun: error: n1: task 1: Exited with exit code 3";
    struct task_end ends[] = {after(killed, exited), after(exited, killed)};
    for (int i = 0; i < 2; i++)
        assert_true(ends[i].rank == 1 && ends[i].exit_status == 3 && !ends[i].signal);
    struct task_end end =
        after(killed, "srun: error: n2: task 12: Segmentation fault (core dumped)");
    assert_true(end.rank == 12 && end.signal == SIGSEGV && !end.out_of_memory);
    assert_int_equal(after(killed, "").signal, SIGKILL);
}

static void a_kill_for_memory_is_known_from_srun_or_from_the_node(void **state)
{
    (void)state;
    const char *killed = "srun: error: n1: task 0: Killed";
    struct task_end end = after(killed, "srun: error: n1: task 1: Out Of Memory");
    assert_true(end.out_of_memory && end.rank == 1);
    assert_true(after("slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.1.", killed)
                    .out_of_memory);
    assert_true(after(killed, "error: Detected 1 oom_kill event in StepId=7.1.").out_of_memory);
}

static void other_lines_end_no_task(void **state)
{
    (void)state;
    assert_false(after("srun: error: task 0 launch failed: Error configuring interconnect",
                       "srun: error: n1: task 0: ")
                     .seen);
    assert_false(after("srun: Job step aborted", "n1: task 0: Killed").seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_task_that_failed_outranks_those_that_were_killed),
        cmocka_unit_test(a_kill_for_memory_is_known_from_srun_or_from_the_node),
        cmocka_unit_test(other_lines_end_no_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
