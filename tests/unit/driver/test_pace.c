/* What the driver makes of the time after a failed case. */
#include "base/checked.h"
#include "bench/run/progress.h"
#include "bench/system/clock.h"
#include "bench/system/resources.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void hold_memory_and_die_slowly(int ready)
{
    enum { PIECES = 16 };
    const size_t piece = 128 * MIB;
    char *memory = mmap(NULL, PIECES * piece, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    close(ready);
    for (size_t i = 0; memory != MAP_FAILED && i < PIECES; i++) {
        clock_sleep(0.06);
        munmap(memory + i * piece, piece);
    }
    _exit(memory == MAP_FAILED);
}

static void memory_of_dying_ranks_is_waited_for(void **state)
{
    (void)state;
    int ends[2], status;
    char nothing;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0)
        hold_memory_and_die_slowly(ends[1]);
    close(ends[1]);
    assert_int_equal(read(ends[0], &nothing, 1), 0);
    int64_t wanted = memory_available(0) + 512 * MIB;
    assert_true(memory_available(wanted) >= wanted);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(memory_available(INT64_MAX) < INT64_MAX);
}

static void a_failure_does_not_count_towards_the_time_left(void **state)
{
    (void)state;
    struct record record = {.is = {.status = STATUS_TIMEOUT, .pass_bytes = GIB},
                            .rounds_wanted = 1};
    record.is.values[PARAM_ITERATIONS] = "";
    struct progress progress;
    progress_start(&progress, true, 0);
    progress.last_case -= 1000;
    progress_case(&progress, &record);
    assert_true(progress.work_done == 0 && progress.work_s == 0);
    record.is.status = STATUS_OK;
    progress.last_case -= 5;
    progress_case(&progress, &record);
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
