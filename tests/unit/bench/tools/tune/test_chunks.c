#include "tests/unit/unit.h"

#include "bench/tools/tune/chunks.h"

static const struct shape array = {.dims = 3, .size = {132, 73, 144}};
static const struct shape pieces[] = {{.dims = 3, .size = {0, 1, 1}},
                                      {.dims = 3, .size = {1, 0, 0}}};

static void one_piece_gets_a_chunk_of_its_own_shape(void **state)
{
    (void)state;
    struct shape series = chunk_for_pieces(&array, &pieces[0], 1, 1 << 20);
    struct shape map = chunk_for_pieces(&array, &pieces[1], 1, 1 << 20);
    assert_string_equal(shape_format(&series).text, "132x1x1");
    assert_string_equal(shape_format(&map).text, "1x73x144");
}

static void a_series_and_a_map_touch_about_as_many_chunks(void **state)
{
    (void)state;
    for (int64_t elements = 1024; elements <= 65536; elements *= 4) {
        struct shape chunk = chunk_for_pieces(&array, pieces, 2, elements);
        int64_t in_series = 132 / chunk.size[0],
                in_map = 73 * 144 / (chunk.size[1] * chunk.size[2]);
        assert_in_range(shape_elements(&chunk), elements / 8, elements);
        assert_in_range(4 * in_series, in_map, 16 * in_map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_piece_gets_a_chunk_of_its_own_shape),
        cmocka_unit_test(a_series_and_a_map_touch_about_as_many_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
