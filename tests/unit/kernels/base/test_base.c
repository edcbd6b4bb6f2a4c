#include "tests/unit/draws.h"

#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <math.h>
#include <stdio.h>

#define REFUSED (-1)

struct spelling {
    const char *text;
    int64_t value;
};

static void counts_are_whole_and_unambiguous(void **state)
{
    (void)state;
    static const struct spelling cases[] = {
        {"30_000", 30000}, {"3e4", 30000},     {" 1.5e1 ", 15},
        {"0", 0},          {"1,000", REFUSED}, {"1.000", REFUSED},
        {"010", REFUSED},  {"2.5", REFUSED},   {"-1", REFUSED},
        {"", REFUSED},     {"1e19", REFUSED},  {"0x10", REFUSED},
        {"1e", REFUSED},   {"4k", REFUSED},    {"9223372036854775808", REFUSED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t count = REFUSED;
        parse_count(cases[i].text, 0, INT64_MAX, &count, &(struct problem){0});
        assert_int_equal(count, cases[i].value);
    }
}

static void sizes_need_a_clear_unit(void **state)
{
    (void)state;
    static const struct spelling cases[] = {
        {"4096", 4096},   {"4 GiB", 4 * GIB},  {"1.5TB", 1500000000000}, {"64kib", 65536},
        {"4G", REFUSED},  {"1.5", REFUSED},    {"MiB", REFUSED},         {"4096 PiB", REFUSED},
        {"-1B", REFUSED}, {"1 MiB x", REFUSED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t bytes = REFUSED;
        parse_bytes(cases[i].text, &bytes, &(struct problem){0});
        assert_int_equal(bytes, cases[i].value);
    }
}

static void rates_tell_bits_from_bytes(void **state)
{
    (void)state;
    static const struct spelling cases[] = {
        {"500", 500 << 20},    {"2 MiB/s", 2 << 20},  {"8MB/s", 8000000},  {"8Mb/s", 1000000},
        {"8 mbit/s", 1000000}, {"8Gbps", 1000000000}, {"8mb/s", REFUSED},  {"8M", REFUSED},
        {"0", REFUSED},        {"/s", REFUSED},       {"1 GiB/h", REFUSED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double rate = REFUSED;
        parse_rate(cases[i].text, &rate, &(struct problem){0});
        assert_int_equal((int64_t)rate, cases[i].value);
    }
}

static void times_are_read_in_every_usual_form(void **state)
{
    (void)state;
    static const struct spelling cases[] = {
        {"90", 90},         {"2000ms", 2},     {"1h30m", 5400}, {"01:30:00", 5400},
        {"2 days", 172800}, {"1:30", REFUSED}, {"0", REFUSED},  {"1h30", REFUSED},
        {"soon", REFUSED},  {"1e10", REFUSED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double seconds = REFUSED;
        parse_seconds(cases[i].text, &seconds, &(struct problem){0});
        assert_int_equal(llround(seconds), cases[i].value);
    }
}

static void printed_sizes_and_times_read_back(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 13; trial < TRIALS; trial++) {
        int64_t bytes = draw(&seed, 1, INT64_C(1) << draw(&seed, 1, 59)), read;
        double seconds = (double)draw(&seed, 1, INT64_C(1) << draw(&seed, 1, 30)) / 1000, again;
        struct label size = format_bytes((double)bytes), time = format_seconds(seconds);
        assert_int_equal(parse_bytes(size.text, &read, &(struct problem){0}), 0);
        assert_int_equal(parse_seconds(time.text, &again, &(struct problem){0}), 0);
        assert_true(fabs((double)read / (double)bytes - 1) <= 0.005);
        assert_true(fabs(again / seconds - 1) <= 0.005);
    }
}

static void overflow_sticks(void **state)
{
    (void)state;
    assert_int_equal(size_mul(2 * GIB, 2 * GIB), INT64_C(1) << 62);
    assert_int_equal(size_add(size_mul(4 * GIB, 2 * GIB), 1), SIZE_OVERFLOW);
    assert_int_equal(round_up(INT64_MAX - 1, 4096), SIZE_OVERFLOW);
}

static void suggestions_are_near_misses(void **state)
{
    (void)state;
    static const char *const names[] = {"io", "api", "ranks", "repetitions", "romio", NULL};
    static const char *const cases[][2] = {{"ioo", "io"},
                                           {"aip", "api"},
                                           {"RANK", "ranks"},
                                           {"rep", "repetitions"},
                                           {"repetishons", "repetitions"},
                                           {"foo", "-"},
                                           {"x", "-"},
                                           {"room", "-"},
                                           {"", "-"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *closest = closest_name(cases[i][0], names);
        assert_string_equal(closest ? closest : "-", cases[i][1]);
    }
}

static void a_map_keeps_the_first_value_as_it_grows(void **state)
{
    (void)state;
    struct map map = {0};
    for (size_t i = 0; i < 3000; i++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", i % 1000);
        assert_int_equal(map_add(&map, key, i), i % 1000);
    }
    assert_int_equal(map.count, 1000);
    assert_false(map_find(&map, "1000", &(size_t){0}));
    map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_whole_and_unambiguous),
        cmocka_unit_test(sizes_need_a_clear_unit),
        cmocka_unit_test(rates_tell_bits_from_bytes),
        cmocka_unit_test(times_are_read_in_every_usual_form),
        cmocka_unit_test(printed_sizes_and_times_read_back),
        cmocka_unit_test(overflow_sticks),
        cmocka_unit_test(suggestions_are_near_misses),
        cmocka_unit_test(a_map_keeps_the_first_value_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
