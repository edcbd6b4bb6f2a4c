#include "bench/tools/shrink/minimize.h"
#include "tests/unit/unit.h"

#include <signal.h>

#define FAILURE(kind, ...) (&(struct failure){.status = STATUS_##kind, __VA_ARGS__})

static void failures_match_by_what_size_does_not_change(void **state)
{
    (void)state;
    const struct failure *crash =
        FAILURE(CRASH, .signal = SIGSEGV, .function = intern("f"), .phase = PHASE_TIMED, .rank = 3);
    assert_true(same_failure(
        crash, FAILURE(CRASH, .signal = SIGSEGV, .function = intern("f"), .phase = PHASE_PREPARE)));
    assert_false(same_failure(crash, FAILURE(CRASH, .signal = SIGSEGV, .function = intern("fg"))));
    assert_false(same_failure(crash, FAILURE(CRASH, .signal = SIGBUS, .function = intern("f"))));

    const struct failure *error =
        FAILURE(ERROR, .function = intern("H5Dwrite"), .message = "H5Dwrite: 5 bytes");
    assert_true(same_failure(
        error, FAILURE(ERROR, .function = intern("H5Dwrite"), .message = "H5Dwrite: 7 bytes")));
    assert_false(same_failure(error, FAILURE(ERROR, .function = intern("H5Fclose"))));
    assert_false(same_failure(error, FAILURE(CRASH, .function = intern("H5Dwrite"))));

    const struct failure *leak = FAILURE(LEAK, .growth[GAUGE_HEAP] = 1024);
    assert_true(same_failure(
        leak, FAILURE(LEAK, .growth[GAUGE_HEAP] = 90, .growth[GAUGE_RESIDENT] = 1024)));
    assert_false(same_failure(
        leak, FAILURE(LEAK, .growth[GAUGE_HEAP] = 23000, .growth[GAUGE_HANDLES] = 40)));
    assert_false(same_failure(FAILURE(TIMEOUT, .phase = PHASE_TIMED),
                              FAILURE(TIMEOUT, .phase = PHASE_VERIFY)));
    assert_false(same_failure(FAILURE(TIMEOUT, .phase = PHASE_TIMED),
                              FAILURE(TIMEOUT, .phase = PHASE_TIMED, .slow = true)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failures_match_by_what_size_does_not_change)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
