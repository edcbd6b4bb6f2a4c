/* Filters as text, as pipeline stages, and against the chunks that they refuse. */
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/codec/filter.h"
#include "tests/unit/kernels/codec/filters.h"

static void assert_spelled(const struct filter *filter, const char *expected)
{
    struct text spelling = {0};
    filter_spell(filter, &spelling);
    assert_string_equal(text_string(&spelling), expected);
    text_free(&spelling);
}

static void has_one_spelling(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"None", "none"},
        {"gzip", "zlib:4"},
        {"DEFLATE:9", "zlib:9"},
        {"lzf", "lzf"},
        {"blosc", "blosc:lz4:5"},
        {"blosc:ZSTD", "blosc:zstd:5"},
        {"zstd", "zstd:3"},
        {"blosc: lz4hc : 0", "blosc:lz4hc:0"},
        {"szip", "szip"},
        {"plugin:307", "plugin:307"},
        {"Plugin:307:9,4294967295:0", "plugin:307:9:4294967295:0"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct filter filter = parsed(pairs[i][0], SHUFFLE_BYTE);
        assert_spelled(&filter, pairs[i][1]);
        assert_int_equal(filter.shuffle, SHUFFLE_BYTE);
    }
}

static void explains_what_is_wrong(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"zlb", "did you mean 'zlib'"},
        {"", "Accepted: none, zlib"},
        {"zlib:10", "zlib's level"},
        {"zlib:", "zlib's level"},
        {"zstd:0", "zstd's level"},
        {"lzf:1", "written lzf"},
        {"none:1", "written none"},
        {"blosc:5", "Accepted: blosclz, lz4"},
        {"blosc:lz4:5:1", "blosc[:codec[:level]]"},
        {"bzip2", "write plugin:307"},
        {"BZ2:9", "write plugin:307"},
        {"plugin", "needs the filter's id"},
        {"plugin:65536", "plugin's id"},
        {"plugin:1:4294967296", "plugin's value"},
        {"plugin:1:1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17", "at most 16"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct filter filter = {0};
        struct text canonical = {0};
        struct problem problem = {0};
        assert_int_equal(filter_parse(pairs[i][0], &filter, &canonical, &problem), -1);
        assert_contains(problem.text, pairs[i][1]);
        assert_null(filter.codec);
    }
}

static void assert_stage(const char *text, enum shuffle shuffle, struct filter_stage expected)
{
    struct filter filter = parsed(text, shuffle);
    struct filter_stage stage = filter_stage(&filter, 4, 4000);
    assert_int_equal(stage.id, expected.id);
    assert_int_equal(stage.value_count, expected.value_count);
    assert_memory_equal(stage.values, expected.values, sizeof stage.values);
    assert_int_equal(stage.after_shuffle, expected.after_shuffle);
    assert_int_equal(stage.optional, expected.optional);
}

static void stages_have_the_registered_values(void **state)
{
    (void)state;
    typedef struct filter_stage stage;
    assert_stage("zlib:6", SHUFFLE_BYTE, (stage){1, {6}, 1, true, false});
    assert_stage("lzf", SHUFFLE_NONE, (stage){32000, {4, 261, 4000}, 3, false, false});
    assert_stage("zstd:7", SHUFFLE_NONE, (stage){32015, {7}, 1, false, false});
    assert_stage("blosc:zlib:2", SHUFFLE_BYTE,
                 (stage){32001, {2, 2, 4, 4000, 2, 1, 4}, 7, false, false});
    assert_stage("plugin:307:9", SHUFFLE_BYTE, (stage){307, {9}, 1, true, true});
    assert_stage("plugin:32001:0:0:0:0:9", SHUFFLE_NONE,
                 (stage){32001, {2, 2, 4, 4000, 9}, 5, false, true});
}

static void stages_lead_back_to_their_filters(void **state)
{
    (void)state;
    struct strings all = {0};
    filter_list(&all);
    strings_add(&all, "plugin:307:9");
    for (size_t i = 0; i < all.count; i++) {
        struct filter filter = parsed(all.items[i], SHUFFLE_NONE);
        struct filter_stage stage = filter_stage(&filter, 8, 800);
        filter = filter_from_stage(&stage);
        assert_spelled(&filter, all.items[i]);
    }
    strings_free(&all);
    struct filter odd = filter_from_stage(
        &(struct filter_stage){.id = 32001, .values = {2, 2, 4, 8, 5, 1, 77}, .value_count = 7});
    assert_spelled(&odd, "plugin:32001:2:2:4:8:5:1:77");
}

static void assert_impossible(struct filter filter, enum dtype dtype, int64_t chunk_bytes,
                              bool through_hdf5, const char *cause)
{
    struct problem problem = {0};
    assert_int_equal(filter_check(&filter, dtype, chunk_bytes, through_hdf5, &problem), -1);
    assert_int_equal(problem.status, STATUS_IMPOSSIBLE);
    assert_contains(problem.text, cause);
}

static void refuses_what_cannot_work(void **state)
{
    (void)state;
    assert_impossible(parsed("zstd", SHUFFLE_BIT), DTYPE_FLOAT32, 400, true, "needs filter: blosc");
    assert_impossible(parsed("szip", SHUFFLE_NONE), DTYPE_FLOAT32, 400, false, "hdf5 or netcdf");
    assert_impossible(parsed("plugin:307", SHUFFLE_NONE), DTYPE_FLOAT32, 400, false,
                      "hdf5 or netcdf");
    assert_impossible(parsed("szip", SHUFFLE_NONE), DTYPE_COMPLEX64, 1600, true, "compound");
    assert_impossible(parsed("szip", SHUFFLE_NONE), DTYPE_FLOAT32, 28, true, "at least 8 elements");
    assert_impossible(parsed("blosc", SHUFFLE_NONE), DTYPE_FLOAT32, 2 * GIB, false,
                      "smaller chunk");
    assert_impossible(parsed("zlib", SHUFFLE_NONE), DTYPE_FLOAT32, SIZE_OVERFLOW, true,
                      "smaller chunk");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_one_spelling),
        cmocka_unit_test(explains_what_is_wrong),
        cmocka_unit_test(stages_have_the_registered_values),
        cmocka_unit_test(stages_lead_back_to_their_filters),
        cmocka_unit_test(refuses_what_cannot_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
