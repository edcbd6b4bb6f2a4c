#include "tests/unit/draws.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/model/decomp.h"
#include "kernels/model/tiling.h"

static struct shape draw_grid(uint64_t *seed, int dims, int64_t ranks)
{
    struct decomp decomp = {.kind = (int)draw(seed, DECOMP_ROWS, DECOMP_BLOCKS)};
    struct shape grid;
    assert_int_equal(decomp_grid(&decomp, dims, ranks, &grid, &(struct problem){0}), 0);
    assert_int_equal(shape_elements(&grid), ranks);
    return grid;
}

static void blocks_tile_the_array_also_when_snapped_to_chunks(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 1; trial < TRIALS; trial++) {
        int64_t ranks = draw(&seed, 1, 48);
        struct shape shape = draw_any_shape(&seed), grid = draw_grid(&seed, shape.dims, ranks);
        struct shape chunk = draw_shape(&seed, shape.dims);
        struct tiling chunks = tiling_make(&shape, &chunk);
        struct tally blocks = {.whole = box_whole(&shape)}, snapped = blocks;
        struct box first = grid_block(&grid, &shape, 0);
        for (int64_t rank = 0; rank < ranks; rank++) {
            struct box block = grid_block(&grid, &shape, rank), snap = tiling_snap(&chunks, &block);
            tally_add(&blocks, &block);
            tally_add(&snapped, &snap);
            for (int axis = 0; axis < shape.dims; axis++) {
                assert_in_range(first.shape.size[axis] - block.shape.size[axis], 0, 1);
                assert_int_equal(snap.start[axis] % chunks.tile.size[axis], 0);
            }
        }
        assert_tiled(&blocks);
        assert_tiled(&snapped);
    }
}

static void tiles_cover_the_array_and_are_stored_without_gaps(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 2; trial < TRIALS; trial++) {
        struct shape shape = draw_any_shape(&seed), size = draw_shape(&seed, shape.dims);
        struct tiling tiling = tiling_make(&shape, &size);
        struct tally tally = {.whole = box_whole(&shape)};
        struct box part = draw_part(&seed, &tally.whole), touched = tiling_touched(&tiling, &part);
        int64_t stored = 0, met = 0;
        for (int64_t i = 0; i <= tiling_count(&tiling); i++) {
            struct box tile = tiling_tile(&tiling, i), common = box_intersect(&tile, &part);
            if (i < tiling_count(&tiling))
                assert_int_equal(tiling_offset(&tiling, &tile), stored);
            tally_add(&tally, &tile);
            stored += box_elements(&tile);
            met += box_elements(&common) > 0;
        }
        assert_tiled(&tally);
        assert_int_equal(box_elements(&touched), met);
    }
}

static void runs_are_bounded_stretches_of_whole_chunks(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 3; trial < TRIALS; trial++) {
        struct shape shape = draw_any_shape(&seed);
        struct shape unit = trial % 2 ? draw_shape(&seed, shape.dims) : shape_of_ones(shape.dims);
        int64_t limit = draw(&seed, 1, shape_elements(&shape)), stored = 0;
        struct tiling runs = tiling_in_runs(&shape, &unit, limit),
                      chunks = tiling_make(&shape, &unit);
        for (int64_t i = 0; i < tiling_count(&runs); i++) {
            struct box run = tiling_tile(&runs, i), snapped = tiling_snap(&chunks, &run);
            struct box first = tiling_at(&chunks, tiling_touched(&chunks, &run).start);
            assert_true(box_equal(&run, &snapped));
            assert_in_range(box_elements(&run), 1, size_max(limit, shape_elements(&chunks.tile)));
            assert_int_equal(tiling_offset(&chunks, &first), stored);
            stored += box_elements(&run);
        }
        assert_int_equal(stored, shape_elements(&shape));
    }
}

static void a_copy_moves_its_part_and_nothing_else(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 4; trial < TRIALS; trial++) {
        struct box whole = {.shape = draw_any_shape(&seed)};
        struct box from = draw_part(&seed, &whole), to = draw_part(&seed, &whole);
        struct box part = box_intersect(&from, &to);
        int16_t source[MOST_ELEMENTS] = {0}, found[MOST_ELEMENTS] = {0},
                wanted[MOST_ELEMENTS] = {0};
        for (int64_t n = 0; n < box_elements(&from); n++)
            source[n] = (int16_t)(1 + place_of(&from, n, &whole));
        for (int64_t n = 0; n < box_elements(&part); n++)
            wanted[place_of(&part, n, &to)] = (int16_t)(1 + place_of(&part, n, &whole));
        box_copy(&part, sizeof *source, &from, source, &to, found);
        assert_memory_equal(found, wanted, sizeof wanted);
    }
}

static void grids_are_as_even_as_the_ranks_allow(void **state)
{
    (void)state;
    static const struct {
        const char *decomp;
        int dims, ranks;
        const char *outcome;
    } cases[] = {
        {"rows", 3, 6, "6x1x1"},
        {"cols", 3, 6, "1x1x6"},
        {"blocks", 2, 12, "4x3"},
        {"blocks", 3, 64, "4x4x4"},
        {"blocks", 2, 7, "7x1"},
        {"1x*x*", 3, 8, "1x4x2"},
        {"*x3", 2, 12, "4x3"},
        {"*x3", 2, 8, "the grid needs a multiple of 3 ranks, not 8"},
        {"2x4", 2, 6, "the grid needs 8 ranks, not 6"},
        {"2x4", 3, 8, "the grid has 2 axes and the shape has 3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct problem problem = {0};
        struct text canonical = {0};
        struct decomp decomp;
        struct shape grid = {0};
        assert_int_equal(decomp_parse(cases[i].decomp, &decomp, &canonical, &problem), 0);
        int result = decomp_grid(&decomp, cases[i].dims, cases[i].ranks, &grid, &problem);
        struct shape_label label = shape_format(&grid);
        assert_string_equal(result ? problem.text : label.text, cases[i].outcome);
        text_free(&canonical);
    }
}

static void a_range_of_tiles_holds_its_elements_and_few_others(void **state)
{
    (void)state;
    const struct shape shape = {3, {3, 5, 4}},
                       sizes[] = {{3, {1, 1, 3}}, {3, {1, 2, 4}}, {3, {2, 2, 3}}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct tiling tiling = tiling_make(&shape, &sizes[i]);
        for (int64_t first = 0; first < 60; first++) {
            int64_t low = INT64_MAX, high = 0;
            for (int64_t last = first; last < 60; last++) {
                struct box element = {shape_of_ones(3), {last / 20, last / 4 % 5, last % 4}};
                int64_t tile = box_offset(&tiling.grid, tiling_touched(&tiling, &element).start);
                low = size_min(low, tile);
                high = size_max(high, tile);
                struct box range = tiling_range(&tiling, first, last);
                assert_true(range.start[0] <= low && range.start[0] + range.shape.size[0] > high);
                assert_true(i == 2 || range.shape.size[0] == high - low + 1);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_of_tiles_holds_its_elements_and_few_others),
        cmocka_unit_test(blocks_tile_the_array_also_when_snapped_to_chunks),
        cmocka_unit_test(tiles_cover_the_array_and_are_stored_without_gaps),
        cmocka_unit_test(runs_are_bounded_stretches_of_whole_chunks),
        cmocka_unit_test(a_copy_moves_its_part_and_nothing_else),
        cmocka_unit_test(grids_are_as_even_as_the_ranks_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
