/* False alarms and found slowdowns, over seeded nights. It prints figures for docs/performance.md.
 */
#include "tests/unit/unit.h"

#include "bench/verdict/history/history.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "tests/unit/bench/noise.h"

#include <stdio.h>
#include <stdlib.h>

enum { NIGHTS = 30, MOST_CASES = 20, MOST_ROUNDS = 12, ONSET = 20 };

struct machine {
    int cases, rounds, histories;
    double loudness;
    double shared_drift, own_drift; /* of a night as a whole, and of each case in it */
    double first_drift;             /* of the first case, on top */
};

static struct result results[NIGHTS][MOST_CASES];
static struct timing samples[NIGHTS][MOST_CASES][MOST_ROUNDS][REPETITIONS];
static struct results runs[NIGHTS];
static struct result_list cases[NIGHTS];

/* From ONSET on, the first `slowed` cases take 1.5 times as long, for two nights. */
static struct history simulate(uint64_t *seed, const struct machine *machine, int slowed)
{
    int nights = slowed ? ONSET + 2 : NIGHTS;
    for (int night = 0; night < nights; night++) {
        double shared = lognormal(seed, machine->shared_drift);
        result_list_free(&cases[night]);
        for (int i = 0; i < machine->cases; i++) {
            double seconds = shared * lognormal(seed, machine->own_drift);
            seconds *= i == 0 ? lognormal(seed, machine->first_drift) : 1;
            seconds *= i < slowed && night >= ONSET ? 1.5 : 1;
            struct timing(*timings)[REPETITIONS] = samples[night][i];
            for (int round = 0; round < machine->rounds; round++)
                noisy_round(seed, round + 1, seconds, machine->loudness, timings[round]);
            struct result *result = &results[night][i];
            result->id = intern((char[]){(char)('a' + i), 0});
            result->values[PARAM_TARGET] = "tmp";
            result->timings = timings[0];
            result->timing_count = (size_t)machine->rounds * REPETITIONS;
            result->time = estimate_time(result->timings, result->timing_count);
            result_list_add(&cases[night], result);
        }
    }
    struct history history = {0};
    history_make(runs, cases, (size_t)nights, &history);
    return history;
}

static double false_alarms(const struct machine *machine)
{
    uint64_t seed = 1;
    int alarms = 0;
    for (int trial = 0; trial < machine->histories; trial++) {
        struct history history = simulate(&seed, machine, 0);
        bool alarm[NIGHTS] = {0};
        for (size_t i = 0; i < history.count; i++)
            for (int night = 0; night < NIGHTS; night++)
                if (history.tracks[i].entries[night].speed_change)
                    alarm[history.tracks[i].entries[night].found_in] = true;
        for (int night = 0; night < NIGHTS; night++)
            alarms += alarm[night];
        history_free(&history);
    }
    return (double)alarms / machine->histories / NIGHTS;
}

/* The share of slowdowns that were proven within two nights, and placed within a night. */
static double named_in_time(const struct machine *machine, int slowed)
{
    uint64_t seed = 2;
    int found = 0;
    for (int trial = 0; trial < machine->histories; trial++) {
        struct history history = simulate(&seed, machine, slowed);
        for (int i = 0; i < slowed; i++) {
            bool named = false;
            for (int night = ONSET - 1; night <= ONSET + 1; night++) {
                const struct history_entry *entry = &history.tracks[i].entries[night];
                named |= entry->speed_change == CHANGE_SLOWER && entry->found_in >= ONSET;
            }
            found += named;
        }
        history_free(&history);
    }
    return (double)found / machine->histories / slowed;
}

static void a_shared_machine_seldom_alarms_and_shows_a_slowdown(void **state)
{
    (void)state;
    static const struct {
        int cases, rounds, histories;
        double least_found;
    } sizes[] = {{1, 5, 300, 0.88}, {1, 12, 200, 0.93}, {20, 5, 100, 0.6}, {20, 12, 100, 0.85}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct machine machine = {
            sizes[i].cases, sizes[i].rounds, sizes[i].histories, 1, 0.05, 0.07, 0};
        double alarms = false_alarms(&machine), alone = named_in_time(&machine, 1);
        double together = machine.cases > 1 ? named_in_time(&machine, machine.cases) : alone;
        print_message(
            "%d cases, %d rounds: false alarms %.1f%%, named %.0f%%, or %.0f%% if all slow down\n",
            machine.cases, machine.rounds, 100 * alarms, 100 * alone, 100 * together);
        assert_true(alarms <= 0.05 && alone >= sizes[i].least_found &&
                    together >= sizes[i].least_found);
    }
}

static void drift_far_beyond_the_noise_is_learned(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        struct machine machine;
    } kinds[] = {{"steady rounds, nights 20% apart", {1, 5, 200, 0.05, 0.2, 0, 0}},
                 {"the same with 10 cases", {10, 5, 40, 0.05, 0.15, 0.13, 0}},
                 {"one restless case among 10 calm ones", {10, 5, 40, 0.1, 0.01, 0.01, 0.2}},
                 {"one round a night", {5, 1, 80, 1, 0.05, 0.07, 0}}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        double alarms = false_alarms(&kinds[i].machine);
        print_message("%s: false alarms %.1f%%\n", kinds[i].name, 100 * alarms);
        assert_true(alarms <= 0.05);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_machine_seldom_alarms_and_shows_a_slowdown),
        cmocka_unit_test(drift_far_beyond_the_noise_is_learned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
