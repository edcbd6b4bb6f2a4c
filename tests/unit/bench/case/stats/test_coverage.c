/* A case's interval in a seeded simulation. */
#include "tests/unit/unit.h"

#include "tests/unit/bench/noise.h"

#include <stdlib.h>

enum { TRIALS = 20000, ROUNDS_FOR_TRUTH = 1000000 };

static struct estimate simulate(uint64_t *seed, int rounds)
{
    struct timing *timings = calloc((size_t)rounds * REPETITIONS, sizeof *timings);
    size_t count = 0;
    for (int round = 1; timings && round <= rounds; round++, count += REPETITIONS)
        noisy_round(seed, round, 1, 1, timings + count);
    struct estimate estimate = estimate_time(timings, count);
    free(timings);
    return estimate;
}

static void intervals_cover_the_typical_time(void **state)
{
    (void)state;
    uint64_t seed = 1;
    double truth = simulate(&seed, ROUNDS_FOR_TRUTH).typical_s;
    const int rounds[] = {3, 5, 12};
    for (int i = 0; i < 3; i++) {
        int covered = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            struct estimate estimate = simulate(&seed, rounds[i]);
            covered += estimate.low_s <= truth && truth <= estimate.high_s;
        }
        print_message("covered, %d rounds: %.1f%%\n", rounds[i], 100.0 * covered / TRIALS);
        assert_in_range(covered, TRIALS * 93 / 100, TRIALS * 97 / 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(intervals_cover_the_typical_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
