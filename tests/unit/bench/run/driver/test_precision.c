#include "tests/unit/unit.h"

#include "bench/run/driver/rounds.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

#define STEADY 1.0
#define NOISY 3.0

/* Every other round takes `swing` times as long. */
static struct measurement *add_measured(struct run *run, const char *shape, const char *io,
                                        int rounds, double swing)
{
    const char *given[PARAM_COUNT] = {
        [PARAM_SHAPE] = shape, [PARAM_IO] = io, [PARAM_TARGET] = "tmp"};
    struct bench_case added;
    enum param_id blamed;
    assert_int_equal(case_resolve(given, &(struct case_context){.max_ranks = 2, .max_nodes = 1},
                                  &added, &blamed, &(struct problem){0}),
                     0);
    struct measurement *measurement = run_add(run, &added);
    measurement->rounds_done = measurement->rounds_wanted = rounds;
    for (int round = 1; round <= rounds; round++)
        *APPEND(measurement->samples, measurement->sample_count) =
            (struct sample){.round = round, .number[METRIC_TOTAL_S] = round % 2 ? swing : 1};
    return measurement;
}

static void a_noisy_case_takes_its_partners_along(void **state)
{
    (void)state;
    struct run run = {.settings.precision = 0.1};
    struct measurement *noisy = add_measured(&run, "8x8", "ompio", 10, NOISY);
    struct measurement *partner = add_measured(&run, "8x8", "romio", 10, STEADY);
    struct measurement *failed = add_measured(&run, "8x8", "default", 1, STEADY);
    struct measurement *other = add_measured(&run, "9x9", "ompio", 10, STEADY);
    struct measurement *young = add_measured(&run, "7x7", "ompio", 3, STEADY);
    measurement_set_status(failed, STATUS_CRASH, "");
    assert_true(run_extend_for_precision(&run));
    assert_int_equal(noisy->rounds_wanted, 11);
    assert_int_equal(partner->rounds_wanted, 11);
    assert_int_equal(failed->rounds_wanted, 1);
    assert_int_equal(other->rounds_wanted, 10);
    assert_int_equal(young->rounds_wanted, 10);
    run_free(&run);
}

static void without_a_budget_the_rounds_have_an_end(void **state)
{
    (void)state;
    struct run run = {.settings.precision = 0.01};
    add_measured(&run, "8x8", "ompio", 100, NOISY);
    assert_false(run_extend_for_precision(&run));
    run.settings.budget_s = 3600;
    assert_true(run_extend_for_precision(&run));
    run.settings.precision = 0;
    assert_false(run_extend_for_precision(&run));
    run_free(&run);
}

static void expect_warning(int rounds, double swing, double precision, const char *wanted)
{
    struct run run = {0};
    struct measurement *measurement = add_measured(&run, "8x8", "ompio", rounds, swing);
    struct result result = measurement_result(measurement, precision);
    char *cell = warnings_to_cell(&result.warnings);
    assert_int_equal(result.warnings.count, wanted != NULL);
    assert_contains(cell, wanted ? wanted : "");
    free(cell);
    result_free(&result);
    run_free(&run);
}

static void times_that_cannot_be_trusted_are_flagged(void **state)
{
    (void)state;
    expect_warning(10, 1.1, 0.1, NULL);
    expect_warning(10, 1.1, 0.01, "few rounds: 10 rounds gave a precision of 4%, not 1%");
    expect_warning(10, NOISY, 0, "noisy: ");
    expect_warning(2, STEADY, 0, "few rounds: an interval needs 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_noisy_case_takes_its_partners_along),
        cmocka_unit_test(without_a_budget_the_rounds_have_an_end),
        cmocka_unit_test(times_that_cannot_be_trusted_are_flagged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
