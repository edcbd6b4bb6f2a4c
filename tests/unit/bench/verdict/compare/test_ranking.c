/* Overall verdicts in seeded simulations, where the cases of a launch share its luck. */
#include "tests/unit/unit.h"

#include "bench/verdict/compare/ranking.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "tests/unit/bench/noise.h"

#include <stdio.h>

enum { TRIALS = 1000, MOST_SETTINGS = 4, SCENARIOS = 6, MOST_ROUNDS = 12 };

struct design {
    const char *name;
    enum param_id axis; /* each pml has its own launches, and the targets share theirs */
    int settings;
    int rounds, giants_rounds; /* two of the scenarios are giants */
};

static const struct design designs[] = {
    {"2 settings, 3 rounds", PARAM_PML, 2, 3, 3},
    {"2 settings, 5 rounds", PARAM_PML, 2, 5, 5},
    {"4 settings, 5 rounds", PARAM_PML, 4, 5, 5},
    {"2 settings, 12 rounds and 3 for giants", PARAM_PML, 2, 12, 3},
    {"3 settings in one launch, 5 rounds", PARAM_TARGET, 3, 5, 5},
    {"2 settings in one launch, 12 rounds and 3 for giants", PARAM_TARGET, 2, 12, 3},
};

struct simulation {
    struct result results[MOST_SETTINGS][SCENARIOS];
    double logs[MOST_SETTINGS][SCENARIOS][MOST_ROUNDS];
    struct result_list cases;
};

static void lay_out(const struct design *design, struct simulation *run)
{
    for (int setting = 0; setting < design->settings; setting++) {
        for (int scenario = 0; scenario < SCENARIOS; scenario++) {
            struct result *result = &run->results[setting][scenario];
            *result = (struct result){.id = intern_format("%d.%d", setting, scenario),
                                      .fs_type = "",
                                      .bytes = 1,
                                      .time.rounds =
                                          scenario < 2 ? design->giants_rounds : design->rounds,
                                      .log_medians = run->logs[setting][scenario]};
            for (int id = 0; id < PARAM_COUNT; id++)
                result->values[id] = intern(params[id].default_value);
            result->values[design->axis] = intern_format("s%d", setting);
            result->values[PARAM_SHAPE] = intern_format("%d", scenario / 2 + 1);
            result->values[PARAM_DECOMP] = intern(scenario % 2 ? "cols" : "rows");
            result_list_add(&run->cases, result);
        }
    }
}

/* Each case has a launch's usual noise, on top of the luck that it shares. The second setting takes
 * `slowdown` times as long. */
static void measure(const struct design *design, double slowdown, uint64_t *seed,
                    struct simulation *run)
{
    for (int round = 0; round < design->rounds; round++) {
        double launch = lognormal(seed, 0.18);
        for (int setting = 0; setting < design->settings; setting++) {
            launch = params[design->axis].flags & PARAM_LAUNCH ? lognormal(seed, 0.18) : launch;
            for (int scenario = 0; scenario < SCENARIOS; scenario++) {
                struct timing timings[REPETITIONS];
                noisy_round(seed, 1, exp(scenario) * launch * (setting == 1 ? slowdown : 1), 1,
                            timings);
                log_medians(timings, REPETITIONS, &run->logs[setting][scenario][round]);
            }
        }
    }
}

struct outcomes {
    int differ, recommend, depend, cover, find;
};

static struct outcomes simulate(const struct design *design, double slowdown)
{
    struct simulation run = {0};
    struct outcomes outcomes = {0};
    uint64_t seed = 1;
    lay_out(design, &run);
    for (int trial = 0; trial < TRIALS; trial++) {
        struct ranking ranking = {0};
        struct question question = {.axes = {{{design->axis, NULL}}, 1}};
        measure(design, slowdown, &seed, &run);
        assert_int_equal(rank_settings(&run.cases, &question, &ranking, &(struct problem){0}), 0);
        bool differs = false;
        for (const struct standing *row = ranking.rows; row < ranking.rows + ranking.count; row++) {
            const struct contrast *contrast = &row->over_baseline.draft.contrast;
            differs |= contrast->verdict == VERDICT_FASTER || contrast->verdict == VERDICT_SLOWER;
            if (equal(row->name, "s1")) {
                outcomes.cover += contrast->low <= 1 / slowdown && 1 / slowdown <= contrast->high;
                outcomes.find += contrast->verdict == VERDICT_SLOWER;
            }
        }
        outcomes.differ += differs;
        outcomes.recommend += ranking.verdict.decision == DECISION_USE;
        outcomes.depend += ranking.depends_on != NO_AXIS;
        ranking_free(&ranking);
    }
    result_list_free(&run.cases);
    return outcomes;
}

static void equal_settings_get_a_verdict_in_at_most_one_run_of_20(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(designs); i++) {
        struct outcomes wrong = simulate(&designs[i], 1);
        printf("%s: of %d runs, %d have a false verdict, %d false advice, %d a false dependence\n",
               designs[i].name, TRIALS, wrong.differ, wrong.recommend, wrong.depend);
        assert_in_range(wrong.differ, 1, TRIALS / 20);
        assert_in_range(wrong.recommend, 0, TRIALS / 20);
        assert_in_range(wrong.depend, 0, TRIALS / 100);
    }
}

static void a_slowdown_is_covered_and_found(void **state)
{
    (void)state;
    for (size_t i = 1; i < COUNT_OF(designs); i += 2) {
        struct outcomes right = simulate(&designs[i], 1.5);
        printf("%s: of %d runs, %d cover a 1.5-fold slowdown and %d find it\n", designs[i].name,
               TRIALS, right.cover, right.find);
        assert_in_range(right.cover, TRIALS * 95 / 100, TRIALS);
        assert_in_range(right.find, TRIALS * 60 / 100, TRIALS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_settings_get_a_verdict_in_at_most_one_run_of_20),
        cmocka_unit_test(a_slowdown_is_covered_and_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
