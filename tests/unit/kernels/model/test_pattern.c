#include "tests/unit/draws.h"

#include "kernels/base/memory.h"
#include "kernels/model/pattern.h"
#include "kernels/model/quantize.h"

#include <math.h>
#include <stdio.h>

enum { MOST_BYTES = 16 * MOST_ELEMENTS };

static _Alignas(16) char all[MOST_BYTES], some[MOST_BYTES];

static struct pattern make(const char *name, enum dtype dtype, struct shape shape)
{
    struct pattern pattern = {.dtype = dtype, .shape = shape, .seed = 77};
    struct text canonical = {0};
    assert_int_equal(pattern_parse(name, &pattern.spec, &canonical, &(struct problem){0}), 0);
    text_free(&canonical);
    return pattern;
}

static struct pattern draw_pattern(uint64_t *seed)
{
    static const char *const names[] = {"random", "smooth",   "uniform:-100:100",
                                        "ramp",   "row-ramp", "constant"};
    const char *name = names[draw(seed, 0, COUNT_OF(names) - 1)];
    enum dtype dtype = (enum dtype)draw(seed, 0, DTYPE_COMPLEX64);
    return make(name, dtype, draw_any_shape(seed));
}

static void a_pattern_is_the_same_however_it_is_cut(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 7; trial < 4 * TRIALS; trial++) {
        struct pattern pattern = draw_pattern(&seed);
        struct instance instance = {draw(&seed, 0, 3), 0};
        struct box whole = box_whole(&pattern.shape), part = draw_part(&seed, &whole);
        int64_t size = dtype_bytes(pattern.dtype);
        pattern_fill(&pattern, instance, &whole, all);
        /* A record is the array moved along its first axis. */
        struct box moved = part;
        instance.record = draw(&seed, 0, part.start[0]);
        moved.start[0] -= instance.record;
        pattern_fill(&pattern, instance, &moved, some);
        for (int64_t n = 0; n < box_elements(&part); n++)
            assert_memory_equal(some + n * size, all + place_of(&part, n, &whole) * size, size);
    }
}

static void any_flipped_bit_is_found_at_its_index(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 8; trial < TRIALS; trial++) {
        struct pattern pattern = draw_pattern(&seed);
        pattern.shape = draw_shape(&seed, 2);
        struct box whole = box_whole(&pattern.shape), part = draw_part(&seed, &whole);
        struct problem problem = {0};
        int64_t size = dtype_bytes(pattern.dtype), n = draw(&seed, 0, box_elements(&part) - 1);
        pattern_fill(&pattern, (struct instance){2, 1}, &part, some);
        assert_int_equal(pattern_check(&pattern, (struct instance){2, 1}, &part, some, &problem),
                         0);
        unsigned char *byte = (unsigned char *)some + n * size + draw(&seed, 0, size - 1);
        *byte ^= 1U << draw(&seed, 0, 7);
        pattern_check(&pattern, (struct instance){2, 1}, &part, some, &problem);
        char place[80];
        int at = (int)place_of(&part, n, &whole), width = (int)whole.shape.size[1];
        snprintf(place, sizeof place, "array 2, record 1: wrong value at index [%d,%d]", at / width,
                 at % width);
        assert_int_equal(problem.status, STATUS_CORRUPT);
        assert_contains(problem.text, place);
    }
}

static uint32_t scalar_word(uint64_t seed, uint64_t array, uint64_t position)
{
    uint64_t key = mix64(mix64(mix64(seed) + array) + (position >> 32));
    uint32_t x = (uint32_t)position * 0x9E3779B1U + (uint32_t)key;
    x ^= x >> 16;
    x *= 0x85EBCA6BU;
    x ^= x >> 13 ^ (uint32_t)(key >> 32);
    x *= 0xC2B2AE35U;
    return x ^ x >> 16;
}

static void random_equals_its_scalar_form_across_2_to_the_32(void **state)
{
    (void)state;
    struct pattern pattern = make("random", DTYPE_INT32, (struct shape){1, {INT64_C(1) << 40}});
    uint32_t words[MOST_ELEMENTS];
    for (int64_t lap = 1; lap <= 3; lap++) {
        struct box part = {{1, {MOST_ELEMENTS}}, {(lap << 32) - 1001}};
        pattern_fill(&pattern, (struct instance){lap, 0}, &part, words);
        for (int n = 0; n < MOST_ELEMENTS; n++)
            assert_int_equal(words[n],
                             scalar_word(77, (uint64_t)lap, (uint64_t)(part.start[0] + n)));
    }
}

static void random_floats_are_finite(void **state)
{
    (void)state;
    struct box whole = {.shape = {1, {MOST_ELEMENTS}}};
    struct pattern narrow = make("random", DTYPE_FLOAT32, whole.shape);
    struct pattern wide = make("random", DTYPE_FLOAT64, whole.shape);
    float floats[MOST_ELEMENTS];
    double doubles[MOST_ELEMENTS];
    for (int64_t array = 0; array < 20; array++) {
        pattern_fill(&narrow, (struct instance){array, 0}, &whole, floats);
        pattern_fill(&wide, (struct instance){array, 0}, &whole, doubles);
        for (int n = 0; n < MOST_ELEMENTS; n++)
            assert_true(isfinite(floats[n]) && isfinite(doubles[n]));
    }
}

static void a_pattern_is_weak_if_it_repeats(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        enum dtype dtype;
        bool weak;
    } cases[] = {{"random", DTYPE_INT8, false},      {"ramp", DTYPE_INT8, true},
                 {"ramp", DTYPE_INT16, false},       {"uniform:3:3", DTYPE_INT32, true},
                 {"uniform:3:4", DTYPE_INT8, false}, {"zeros", DTYPE_FLOAT64, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pattern pattern = make(cases[i].name, cases[i].dtype, (struct shape){1, {1000}});
        assert_int_equal(pattern_is_weak(&pattern), cases[i].weak);
    }
}

static void a_tolerance_admits_only_errors_within_it(void **state)
{
    (void)state;
    struct box one = {.shape = {1, {1}}};
    struct pattern pattern = make("constant", DTYPE_FLOAT64, one.shape);
    pattern.tolerance = 0.01;
    const double found[] = {42.4, 41.6, 42.5, -42, NAN, INFINITY};
    for (size_t i = 0; i < COUNT_OF(found); i++)
        assert_int_equal(
            pattern_check(&pattern, (struct instance){0, 0}, &one, &found[i], &(struct problem){0}),
            i < 2 ? 0 : -1);
}

static void constants_and_counting_rows_have_their_values(void **state)
{
    (void)state;
    struct box whole = {.shape = {2, {2, 3}}};
    struct pattern rows = make("row-ramp", DTYPE_FLOAT32, whole.shape);
    struct pattern half = make("constant:-0.5", DTYPE_COMPLEX64, whole.shape);
    struct pattern thousand = make("constant:1000", DTYPE_INT16, whole.shape);
    pattern_fill(&rows, (struct instance){3, 0}, &whole, all);
    assert_memory_equal(all, ((float[]){0, 1, 2, 0, 1, 2}), 6 * sizeof(float));
    pattern_fill(&half, (struct instance){0, 0}, &whole, all);
    assert_memory_equal(all + 10 * sizeof(float), ((float[]){-0.5F, -0.5F}), 2 * sizeof(float));
    pattern_fill(&thousand, (struct instance){0, 0}, &whole, all);
    assert_memory_equal(all, ((int16_t[]){1000, 1000}), 2 * sizeof(int16_t));
    struct problem large = {0}, fractional = {0};
    pattern_fits(&thousand.spec, DTYPE_INT8, &large);
    assert_string_equal(large.text, "1000 does not fit int8");
    pattern_fits(&half.spec, DTYPE_INT32, &fractional);
    assert_string_equal(fractional.text, "int32 needs a whole number");
}

/* The first pair is from netCDF-C 4.9.0, with granularbr:3. */
static void a_subnormal_value_may_lose_the_bits_of_a_normal_one(void **state)
{
    (void)state;
    double tolerance = quantize_tolerance(&(struct quantize){QUANTIZE_GRANULARBR, 3});
    const float pairs[][2] = {{-1.10872696e-38F, -1.10202595e-38F},
                              {-1.10872696e-38F, -1.08e-38F},
                              {1.2e-38F, 1.207e-38F}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_int_equal(quantize_accepts(tolerance, DTYPE_FLOAT32, &pairs[i][0], &pairs[i][1]),
                         i == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pattern_is_the_same_however_it_is_cut),
        cmocka_unit_test(any_flipped_bit_is_found_at_its_index),
        cmocka_unit_test(random_equals_its_scalar_form_across_2_to_the_32),
        cmocka_unit_test(random_floats_are_finite),
        cmocka_unit_test(a_pattern_is_weak_if_it_repeats),
        cmocka_unit_test(a_tolerance_admits_only_errors_within_it),
        cmocka_unit_test(constants_and_counting_rows_have_their_values),
        cmocka_unit_test(a_subnormal_value_may_lose_the_bits_of_a_normal_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
