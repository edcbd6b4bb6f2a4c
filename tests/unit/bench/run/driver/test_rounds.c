/* pass_budget and stop_when_clear. The simulation prints figures for docs/performance.md. */
#include "tests/unit/unit.h"

#include "bench/case/stats/contrast.h"
#include "bench/run/driver/rounds.h"
#include "bench/verdict/compare/verdict.h"
#include "kernels/base/memory.h"
#include "tests/unit/bench/noise.h"

enum { MOST_CASES = 8 };

static struct measurement *add_case(struct run *run, const char *shape, const char *label)
{
    const char *given[PARAM_COUNT] = {
        [PARAM_SHAPE] = shape, [PARAM_LABEL] = label, [PARAM_TARGET] = "tmp"};
    struct bench_case added;
    enum param_id blamed;
    assert_int_equal(case_resolve(given, &(struct case_context){.max_ranks = 2, .max_nodes = 1},
                                  &added, &blamed, &(struct problem){0}),
                     0);
    return run_add(run, &added);
}

static void add_round(struct measurement *measurement, uint64_t *seed, double seconds,
                      double loudness)
{
    struct timing timings[REPETITIONS];
    noisy_round(seed, ++measurement->rounds_done, seconds, loudness, timings);
    for (int i = 0; i < REPETITIONS; i++) {
        struct sample *sample = APPEND(measurement->samples, measurement->sample_count);
        sample->round = timings[i].round;
        sample->number[METRIC_TOTAL_S] = timings[i].seconds;
    }
}

/* Case i takes seconds[i]. */
static void execute(struct run *run, uint64_t *seed, const double seconds[MOST_CASES],
                    double loudness)
{
    size_t count = run->measurements.count < MOST_CASES ? run->measurements.count : MOST_CASES;
    run->options.is_settled = are_told_apart;
    for (bool due = true; due;) {
        due = false;
        run_limit_rounds(run);
        for (size_t i = 0; i < count; i++) {
            if (measurement_is_pending(run->measurements.items[i])) {
                add_round(run->measurements.items[i], seed, seconds[i], loudness);
                due = true;
            }
        }
    }
}

static void expect_rounds(const struct run *run, const int *rounds)
{
    for (size_t i = 0; i < run->measurements.count; i++)
        assert_int_equal(run->measurements.items[i]->rounds_done, rounds[i]);
}

static void slow_workloads_get_fewer_rounds_and_all_gain_from_more(void **state)
{
    (void)state;
    struct run run = {.settings = {.rounds = 12, .pass_budget_s = 1}};
    add_case(&run, "1", "quick");
    add_case(&run, "2", "quick, but with a slow partner");
    add_case(&run, "2", "slow");
    add_case(&run, "3", "giant");
    const double seconds[MOST_CASES] = {0.1, 0.5, 3.5, 60};
    execute(&run, &(uint64_t){1}, seconds, 0);
    expect_rounds(&run, (const int[]){12, 6, 6, 3});
    run.settings.rounds = 24;
    execute(&run, &(uint64_t){1}, seconds, 0);
    expect_rounds(&run, (const int[]){24, 12, 12, 3});
    run_free(&run);
}

static void a_workload_goes_on_while_any_pair_is_in_doubt(void **state)
{
    (void)state;
    struct run run = {.settings = {.rounds = 8, .stop_when_clear = true}};
    add_case(&run, "1", "far");
    add_case(&run, "1", "apart");
    add_case(&run, "2", "far");
    add_case(&run, "2", "close");
    add_case(&run, "2", "closer");
    add_case(&run, "3", "survivor");
    measurement_set_status(add_case(&run, "3", "crashed"), STATUS_CRASH, "");
    execute(&run, &(uint64_t){1}, (const double[MOST_CASES]){1, 1e4, 1, 1e4, 1e4, 1, 1}, 0.3);
    expect_rounds(&run, (const int[]){3, 3, 8, 8, 8, 3, 0});
    run_free(&run);
}

static void a_broken_round_is_completed(void **state)
{
    (void)state;
    struct run run = {.settings = {.rounds = 12, .pass_budget_s = 1}};
    struct measurement *ahead = add_case(&run, "1", "a");
    add_case(&run, "1", "b");
    for (int round = 0; round < 4; round++)
        add_round(ahead, &(uint64_t){1}, 60, 0);
    execute(&run, &(uint64_t){1}, (const double[MOST_CASES]){60, 60}, 0);
    expect_rounds(&run, (const int[]){4, 4});
    run_free(&run);
}

struct outcome {
    double different, covered, rounds;
};

/* Two cases, of which the second takes `slowdown` times as long, under both rules. */
static struct outcome simulate(double seconds, double slowdown, double loudness)
{
    enum { TRIALS = 1500 };
    struct run run = {.settings = {.rounds = 12, .pass_budget_s = 1, .stop_when_clear = true}};
    struct measurement *pair[] = {add_case(&run, "1", "a"), add_case(&run, "1", "b")};
    struct outcome outcome = {0};
    uint64_t seed = 3;
    for (int trial = 0; trial < TRIALS; trial++) {
        for (int i = 0; i < 2; i++) {
            pair[i]->rounds_done = 0;
            pair[i]->sample_count = 0;
        }
        execute(&run, &seed, (const double[MOST_CASES]){seconds, seconds * slowdown}, loudness);
        struct estimate a = measurement_estimate(pair[0]), b = measurement_estimate(pair[1]);
        struct contrast contrast = contrast_estimates(&a, &b, NULL);
        outcome.different += (contrast.verdict <= VERDICT_SLOWER) / (double)TRIALS;
        outcome.covered +=
            (contrast.low <= 1 / slowdown && 1 / slowdown <= contrast.high) / (double)TRIALS;
        outcome.rounds += a.rounds / (double)TRIALS;
    }
    print_message(
        "%g s against %g s, %g of the noise: different %.1f%%, covered %.1f%%, %.1f rounds\n",
        seconds, seconds * slowdown, loudness, 100 * outcome.different, 100 * outcome.covered,
        outcome.rounds);
    run_free(&run);
    return outcome;
}

static void the_error_rates_hold_under_both_rules(void **state)
{
    (void)state;
    assert_true(simulate(0.1, 1, 1).different <= 0.05);
    assert_true(simulate(2, 1, 1).different <= 0.05);
    assert_true(simulate(0.1, 1, 0.1).different <= 0.05);
    struct outcome close = simulate(0.1, 1.5, 1), far = simulate(0.1, 3, 1);
    assert_true(close.covered >= 0.92 && close.different >= 0.8);
    assert_true(far.covered >= 0.92 && far.different >= 0.99 && far.rounds < 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slow_workloads_get_fewer_rounds_and_all_gain_from_more),
        cmocka_unit_test(a_workload_goes_on_while_any_pair_is_in_doubt),
        cmocka_unit_test(a_broken_round_is_completed),
        cmocka_unit_test(the_error_rates_hold_under_both_rules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
