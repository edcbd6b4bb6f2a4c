#include "bench/shrink/minimize.h"
#include "tests/unit/unit.h"

static void failures_match_by_what_size_does_not_change(void **state)
{
    (void)state;
    assert_true(same_failure(STATUS_CRASH, "SIGSEGV in f (timed phase, rank 3)",
                             "SIGSEGV in f (prepare phase, rank 0)"));
    assert_false(same_failure(STATUS_CRASH, "SIGSEGV in f (timed phase, rank 0)",
                              "SIGSEGV in fg (timed phase, rank 0)"));
    assert_true(same_failure(STATUS_ERROR, "H5Dwrite: 5 bytes", "H5Dwrite: 7 bytes"));
    assert_false(same_failure(STATUS_ERROR, "H5Dwrite: failed", "H5Fclose: failed"));
    assert_true(same_failure(STATUS_ERROR, "pwrite at byte 10: EIO", "pwrite at byte 2: EIO"));
    assert_true(same_failure(STATUS_LEAK, "the heap by 1 KiB",
                             "the heap by 90 B, resident memory by 1 KiB"));
    assert_false(
        same_failure(STATUS_LEAK, "the heap by 23 KiB, open HDF5 ids by 40", "the heap by 1 KiB"));
    assert_false(same_failure(STATUS_TIMEOUT, "no progress (timed phase, rank 0)",
                              "no progress (verify phase, rank 0)"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failures_match_by_what_size_does_not_change)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
