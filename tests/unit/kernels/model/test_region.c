#include "tests/unit/draws.h"

#include "kernels/base/memory.h"
#include "kernels/model/convert.h"
#include "kernels/model/decomp.h"

#include <stdlib.h>

/* A region's positions in the order of its buffer, without the code under test. */
struct positions {
    struct box whole;
    int64_t at[MOST_ELEMENTS], count, visited;
};

static void list_positions(const struct region *region, const struct shape *shape,
                           struct positions *list)
{
    *list = (struct positions){.whole = box_whole(shape)};
    for (int64_t i = 0; i < region->run_count; i++)
        for (int64_t n = 0; n < region->runs[i].count; n++)
            list->at[list->count++] = region->runs[i].start + n;
    for (int64_t n = 0; !region_has_runs(region) && n < box_elements(&region->box); n++)
        list->at[list->count++] = place_of(&region->box, n, &list->whole);
}

static struct region draw_region(uint64_t *seed, const struct shape *shape, bool *owned)
{
    int64_t total = shape_elements(shape), count = draw(seed, 0, 40);
    struct flat_run *runs = xcalloc((size_t)count, sizeof *runs);
    memset(owned, 0, MOST_ELEMENTS);
    for (int64_t i = 0; i < count; i++) {
        runs[i].start = draw(seed, 0, total - 1);
        runs[i].count = draw(seed, 0, (total - runs[i].start) / draw(seed, 1, 50));
        memset(owned + runs[i].start, true, (size_t)runs[i].count);
    }
    return region_of_runs(shape, runs, count);
}

static int follow_box(const struct box *box, int64_t offset, void *argument)
{
    struct positions *list = argument;
    assert_int_equal(offset, list->visited);
    assert_true(box_elements(box) > 0);
    for (int64_t n = 0; n < box_elements(box); n++)
        assert_int_equal(place_of(box, n, &list->whole), list->at[list->visited++]);
    return 0;
}

static void runs_are_sorted_and_come_back_as_boxes_steps_and_overlaps(void **state)
{
    (void)state;
    static struct positions list;
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        bool owned[MOST_ELEMENTS];
        struct shape shape = draw_any_shape(&seed);
        struct region region = draw_region(&seed, &shape, owned);
        list_positions(&region, &shape, &list);
        int64_t found = 0;
        for (int64_t position = 0; position < MOST_ELEMENTS; position++)
            if (owned[position])
                assert_int_equal(list.at[found++], position);
        assert_int_equal(region_elements(&region), found);
        region_visit(&region, follow_box, &list);
        assert_int_equal(list.visited, found);

        int64_t steps = draw(&seed, 1, 9), before = 0;
        for (int64_t i = 0; i < steps; i++) {
            struct region step = region_step(&region, i, steps);
            assert_int_equal(region_offset(&region, &step), before);
            before += region_elements(&step);
        }
        assert_int_equal(before, found);

        struct box box = draw_part(&seed, &list.whole);
        struct overlap *overlaps;
        size_t count = region_overlaps(&region, &box, &overlaps);
        int64_t left = 0;
        for (int64_t n = 0; n < box_elements(&box); n++)
            left += owned[place_of(&box, n, &list.whole)];
        for (size_t i = 0; i < count; i++)
            for (int64_t n = 0; n < overlaps[i].count; n++, left--)
                assert_int_equal(list.at[overlaps[i].in_region + n],
                                 place_of(&box, overlaps[i].in_box + n, &list.whole));
        assert_int_equal(left, 0);
        free(overlaps);
        region_free(&region);
    }
}

static struct partition partition_of(const char *text, struct shape shape, int64_t ranks,
                                     double imbalance)
{
    struct decomp decomp;
    struct partition partition;
    struct text canonical = {0};
    struct problem problem = {0};
    assert_int_equal(decomp_parse(text, &decomp, &canonical, &problem), 0);
    assert_string_equal(text_string(&canonical), text);
    text_free(&canonical);
    assert_int_equal(partition_make(&decomp, &shape, ranks, imbalance, &partition, &problem), 0);
    return partition;
}

static void every_decomposition_gives_each_element_one_owner(void **state)
{
    (void)state;
    static const char *const names[] = {"rows",     "blocks",      "root",        "cyclic:1",
                                        "cyclic:3", "scattered:1", "scattered:5", "diagonal"};
    static struct positions list;
    uint64_t seed = 2;
    for (int trial = 0; trial < 2 * TRIALS; trial++) {
        const char *name = names[trial % COUNT_OF(names)];
        bool diagonal = equal(name, "diagonal");
        struct shape shape = draw_shape(&seed, (int)draw(&seed, diagonal ? 3 : 1, MAX_DIMS));
        int64_t side = draw(&seed, 1, 4), ranks = diagonal ? side * side : draw(&seed, 1, 12);
        struct partition partition =
            partition_of(name, shape, ranks, (double)draw(&seed, 0, 2) * 0.4);
        struct tally tally = {.whole = box_whole(&shape)};
        for (int64_t rank = 0; rank < ranks; rank++) {
            struct region region = partition_region(&partition, rank, (uint64_t)trial);
            list_positions(&region, &shape, &list);
            for (int64_t n = 0; n < list.count; n++)
                tally.covered[list.at[n]]++;
            assert_true(partition_elements(&partition, rank) >= list.count);
            assert_int_equal(partition_elements(&partition, rank) > 0, list.count > 0);
            assert_true(partition_runs(&partition, rank) >= region.run_count);
            region_free(&region);
        }
        assert_tiled(&tally);
    }
}

static void decompositions_have_the_parts_that_they_promise(void **state)
{
    (void)state;
    struct partition cyclic = partition_of("cyclic:2", (struct shape){2, {2, 11}}, 3, 0);
    struct region region = partition_region(&cyclic, 2, 0);
    const struct flat_run dealt[] = {{4, 2}, {10, 1}, {15, 2}, {21, 1}};
    assert_int_equal(region.run_count, COUNT_OF(dealt));
    assert_memory_equal(region.runs, dealt, sizeof dealt);
    region_free(&region);

    struct partition cubes = partition_of("diagonal", (struct shape){4, {9, 9, 9, 5}}, 9, 0);
    region = partition_region(&cubes, 4, 0);
    assert_int_equal(region_box_count(&region), 3);
    region_free(&region);

    /* A random quarter of the columns has a neighbour one time in four. */
    struct partition scattered = partition_of("scattered:1", (struct shape){1, {4000}}, 4, 0);
    struct region other = partition_region(&scattered, 1, 8);
    region = partition_region(&scattered, 1, 7);
    assert_in_range(region.run_count, 700, 800);
    assert_memory_not_equal(region.runs, other.runs, 100 * sizeof *region.runs);
    region_free(&region);
    region_free(&other);

    static const char *const uneven[] = {"rows", "blocks", "cyclic:1", "scattered:1"};
    for (size_t i = 0; i < COUNT_OF(uneven); i++) {
        struct partition partition = partition_of(uneven[i], (struct shape){2, {40, 40}}, 4, 0.5);
        assert_int_equal(partition_elements(&partition, 0), 600);
        assert_true(partition_elements(&partition, 3) < 400);
    }
}

static void bad_decompositions_name_their_fault(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"cyclic", "needs the length of its runs"},
        {"scattered:0", "as in scattered:4"},
        {"map:", "lacks its file"},
        {"root:1", "takes no value"},
        {"cylic:2", "did you mean 'cyclic'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text canonical = {0};
        struct problem problem = {0};
        assert_int_equal(decomp_parse(cases[i][0], &(struct decomp){0}, &canonical, &problem), -1);
        assert_contains(problem.text, cases[i][1]);
        text_free(&canonical);
    }
}

static void the_common_type_survives_both_conversions(void **state)
{
    (void)state;
    const int64_t extremes[][2] = {
        [DTYPE_FLOAT32] = {-16777215, 16777215}, [DTYPE_FLOAT64] = {1 - (1LL << 53), 1},
        [DTYPE_INT8] = {INT8_MIN, INT8_MAX},     [DTYPE_INT16] = {INT16_MIN, INT16_MAX},
        [DTYPE_INT32] = {INT32_MIN, INT32_MAX},  [DTYPE_INT64] = {INT64_MIN, INT64_MAX}};
    for (enum dtype a = 0; a <= DTYPE_INT64; a++) {
        for (enum dtype b = 0; b <= DTYPE_INT64; b++) {
            void *in_a = xcalloc(2, 8), *in_b = xcalloc(2, 8);
            int64_t back[2];
            dtype_convert(DTYPE_INT64, extremes[dtype_common(a, b)], a, in_a, 2);
            dtype_convert(a, in_a, b, in_b, 2);
            dtype_convert(b, in_b, DTYPE_INT64, back, 2);
            assert_memory_equal(back, extremes[dtype_common(a, b)], sizeof back);
            free(in_a);
            free(in_b);
        }
    }
    assert_int_equal(dtype_common(DTYPE_FLOAT64, DTYPE_FLOAT32), DTYPE_FLOAT32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_are_sorted_and_come_back_as_boxes_steps_and_overlaps),
        cmocka_unit_test(every_decomposition_gives_each_element_one_owner),
        cmocka_unit_test(decompositions_have_the_parts_that_they_promise),
        cmocka_unit_test(bad_decompositions_name_their_fault),
        cmocka_unit_test(the_common_type_survives_both_conversions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
