/* What the driver makes of the time after a failed case. */
#include "bench/case/system/clock.h"
#include "bench/case/system/resources.h"
#include "bench/run/driver/progress.h"
#include "kernels/base/checked.h"
#include "tests/unit/unit.h"

static const int64_t *readings;

static int64_t next_reading(void)
{
    return *readings++ * GIB;
}

static void memory_of_dying_ranks_is_waited_for(void **state)
{
    (void)state;
    readings = (const int64_t[]){10, 14, 20, 99};
    assert_int_equal(memory_await(next_reading, 15 * GIB), 20 * GIB);
    readings = (const int64_t[]){10, 10, 99};
    assert_int_equal(memory_await(next_reading, 15 * GIB), 10 * GIB);
}

static void a_failure_does_not_count_towards_the_time_left(void **state)
{
    (void)state;
    struct measurement measurement = {.is = {.status = STATUS_TIMEOUT, .pass_bytes = GIB},
                                      .rounds_wanted = 1};
    measurement.is.values[PARAM_ITERATIONS] = "";
    struct progress progress;
    progress_start(&progress, true, 0);
    progress.last_case -= 1000;
    progress_case(&progress, &measurement);
    assert_true(progress.work_done == 0 && progress.work_s == 0);
    measurement.is.status = STATUS_OK;
    progress.last_case -= 5;
    progress_case(&progress, &measurement);
    assert_true(progress.work_done > 0 && progress.work_s >= 5 && progress.work_s < 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_of_dying_ranks_is_waited_for),
        cmocka_unit_test(a_failure_does_not_count_towards_the_time_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
