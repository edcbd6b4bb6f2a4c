#include "tests/unit/unit.h"

#include "bench/case/stats/contrast.h"

#include <math.h>

#define assert_near(a, b) assert_true(fabs((a) / (b)-1) < 1e-8)

static void critical_values_match_closed_forms(void **state)
{
    (void)state;
    for (int power = 1; power < 7; power++) {
        double p = pow(10, -power);
        assert_near(student_critical(p, 1), 1 / tan(M_PI * p));
        assert_near(student_critical(p, 2), (1 - 2 * p) / sqrt(2 * p * (1 - p)));
    }
}

static void critical_values_invert_the_tail(void **state)
{
    (void)state;
    for (int power = 0; power < 12; power++) {
        for (int step = 0; step < 29; step++) {
            double p = 0.4 * pow(10, -power), freedom = pow(1.5, step);
            assert_near(student_tail(student_critical(p, freedom), freedom), p);
        }
    }
}

static void a_stall_moves_the_mean_but_not_the_typical_time(void **state)
{
    (void)state;
    struct timing timings[] = {{2, 4}, {1, 1}, {1, 91}, {3, 15}, {1, 1}, {3, 17}, {2, 4}};
    struct estimate estimate = estimate_time(timings, 7);
    assert_int_equal(estimate.rounds, 3);
    assert_near(estimate.typical_s, 4);
    assert_near(estimate.mean_s, 19);
    assert_near(estimate.worst_s, 91);
    assert_near(estimate.high_s, 4 * exp(4.302652729749 * log(4) / sqrt(3)));
}

static void many_samples_of_few_rounds_give_no_interval(void **state)
{
    (void)state;
    struct timing timings[] = {{1, 1}, {1, 1}, {1, 1}, {2, 1}, {2, 1}, {2, 1}};
    struct estimate estimate = estimate_time(timings, 6), slow = estimate_scaled(&estimate, 9);
    assert_true(isnan(estimate.low_s) && isnan(estimate.high_s));
    struct contrast contrast = contrast_estimates(&slow, &estimate, NULL);
    assert_near(contrast.speedup, 9);
    assert_int_equal(contrast.verdict, VERDICT_UNCLEAR);
}

static void verdicts_follow_the_interval(void **state)
{
    (void)state;
    struct timing timings[] = {{1, 0.99}, {2, 1}, {3, 1.01}, {4, 1}};
    struct estimate base = estimate_time(timings, 4), none = estimate_time(NULL, 0);
    const double factors[] = {[VERDICT_FASTER] = 0.5, [VERDICT_SLOWER] = 2, [VERDICT_SAME] = 1.02};
    for (int verdict = VERDICT_FASTER; verdict <= VERDICT_SAME; verdict++) {
        struct estimate other = estimate_scaled(&base, factors[verdict]);
        assert_int_equal(contrast_estimates(&base, &other, NULL).verdict, verdict);
    }
    struct allowance drifting = {.drift = 0.1};
    assert_int_equal(contrast_estimates(&base, &base, &drifting).verdict, VERDICT_UNCLEAR);
    assert_int_equal(rounds_to_settle(&base, &base, &drifting), 0);
    assert_int_equal(contrast_estimates(&base, &none, NULL).verdict, VERDICT_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(critical_values_match_closed_forms),
        cmocka_unit_test(critical_values_invert_the_tail),
        cmocka_unit_test(a_stall_moves_the_mean_but_not_the_typical_time),
        cmocka_unit_test(many_samples_of_few_rounds_give_no_interval),
        cmocka_unit_test(verdicts_follow_the_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
