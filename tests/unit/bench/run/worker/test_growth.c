#include "tests/unit/draws.h"

#include "bench/case/system/resources.h"
#include "bench/run/worker/growth.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

/* 5,000 watched iterations, then two samples of as many. */
enum { WATCHED = 100, COUNT = WATCHED + 2, STRIDE = 50 };

typedef double curve(double iteration);

static struct reading readings[COUNT];

static void follow(curve *level, double noise, uint64_t *seed)
{
    for (int i = 0; i < COUNT; i++) {
        double iteration = i < WATCHED ? (i + 1) * STRIDE : (i - WATCHED + 2) * WATCHED * STRIDE;
        double value = level(iteration) + noise * (double)draw(seed, 0, 1000) / 1000;
        readings[i] = (struct reading){iteration, {value, value, value, value}, value};
    }
}

static double growth(enum gauge gauge)
{
    return steady_growth(readings, WATCHED, COUNT, gauge);
}

static double flat(double iteration)
{
    (void)iteration;
    return 3e6;
}

static double linear(double iteration)
{
    return 3e6 + 256 * iteration;
}

/* An allocator that takes 128 KiB at a time. */
static double stairs(double iteration)
{
    return 3e6 + 131072 * floor(256 * iteration / 131072);
}

static double saturating(double iteration)
{
    return 3e6 + 2e6 * (1 - exp(-iteration / 1500));
}

static double one_step(double iteration)
{
    return iteration < 3000 ? 3e6 : 9e6;
}

static double cache_full_after_the_watch(double iteration)
{
    return linear(fmin(iteration, 6000));
}

static double sawtooth(double iteration)
{
    return linear(fmod(iteration, 1700));
}

static double a_byte_each(double iteration)
{
    return iteration;
}

static void steady_growth_is_measured_through_noise(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 9; trial < TRIALS; trial++) {
        follow(trial % 2 ? linear : stairs, 20000, &seed);
        assert_in_range(llround(growth(GAUGE_HEAP)), 192, 320);
    }
}

static void growth_that_ends_is_no_leak(void **state)
{
    (void)state;
    curve *const curves[] = {flat, saturating, one_step, cache_full_after_the_watch, sawtooth};
    for (uint64_t trial = 0, seed = 10; trial < 10 * TRIALS; trial++) {
        follow(curves[trial % COUNT_OF(curves)], trial % 2 ? 65536 : 0, &seed);
        assert_true(growth(GAUGE_HEAP) == 0);
    }
}

static void a_buffer_held_for_a_moment_does_not_hide_a_leak(void **state)
{
    (void)state;
    for (uint64_t at = 0, seed = 11; at < WATCHED; at++) {
        follow(linear, 0, &seed);
        readings[at].gauges[GAUGE_HEAP] += 8e6;
        assert_in_range(llround(growth(GAUGE_HEAP)), 250, 262);
    }
}

static void each_gauge_has_its_own_threshold(void **state)
{
    (void)state;
    follow(a_byte_each, 0, &(uint64_t){0});
    assert_true(growth(GAUGE_HEAP) == 0 && growth(GAUGE_RESIDENT) == 0);
    assert_true(growth(GAUGE_DESCRIPTORS) == 1 && growth(GAUGE_HANDLES) == 1);
}

static void only_a_steady_rise_in_time_is_a_slowdown(void **state)
{
    (void)state;
    uint64_t seed = 12;
    follow(a_byte_each, 0, &seed);
    struct slowdown slowdown = steady_slowdown(readings, WATCHED);
    assert_true(slowdown.first_s == 50 && slowdown.last_s == 3800);
    for (int trial = 0; trial < TRIALS; trial++) {
        follow(flat, 9e6, &seed);
        assert_true(steady_slowdown(readings, WATCHED).last_s == 0);
    }
    follow(one_step, 0, &seed);
    assert_true(steady_slowdown(readings, WATCHED).last_s == 0);
}

static void freed_memory_is_no_growth(void **state)
{
    (void)state;
    int64_t before = process_heap_bytes();
    for (size_t size = 8; size <= 1024; size += 8) {
        void *volatile chunk = malloc(size);
        free(chunk);
    }
    assert_true(process_heap_bytes() - before < 4096);
    void *volatile kept = malloc(16384);
    assert_true(process_heap_bytes() - before >= 8192);
    free(kept);
}

/* The heap grows by `within` in each pass and by `between` after it, up to `most`. */
static double growth_of_passes(size_t passes, double within, double between, double most)
{
    double level = 0;
    for (size_t i = 0; i < 2 * passes; i++) {
        readings[i].gauges[GAUGE_HEAP] = fmin(level, most);
        level += i % 2 ? between : within;
    }
    return growth_in_passes(readings, passes, GAUGE_HEAP);
}

static void a_pass_is_blamed_only_for_what_it_keeps(void **state)
{
    (void)state;
    assert_true(growth_of_passes(2, 7e5, 0, INFINITY) == 7e5);
    assert_true(growth_of_passes(40, 5000, 1e6, INFINITY) == 5000);
    assert_true(growth_of_passes(1, 7e5, 0, INFINITY) == 0);
    assert_true(growth_of_passes(5, 5000, 0, INFINITY) == 0);
    assert_true(growth_of_passes(5, 0, 1e6, INFINITY) == 0);
    assert_true(growth_of_passes(2, 1e6, -1e6, INFINITY) == 0);
    assert_true(growth_of_passes(2, 1e6, 0, 1.1e6) == 0);
    assert_true(growth_of_passes(40, 1e6, 0, 3e7) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(freed_memory_is_no_growth),
        cmocka_unit_test(steady_growth_is_measured_through_noise),
        cmocka_unit_test(growth_that_ends_is_no_leak),
        cmocka_unit_test(a_buffer_held_for_a_moment_does_not_hide_a_leak),
        cmocka_unit_test(each_gauge_has_its_own_threshold),
        cmocka_unit_test(a_pass_is_blamed_only_for_what_it_keeps),
        cmocka_unit_test(only_a_steady_rise_in_time_is_a_slowdown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
