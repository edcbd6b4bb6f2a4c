/* Parts of variables, and conversions. The file is built here byte by byte, so that this needs no
 * library; the end-to-end tests read files that the real libraries wrote. */
#include "kernels/base/files.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/datafile.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROWS = 2, COLUMNS = 3, RECORDS = 4, HEADER_BYTES = 148, STREAMED = -1 };

static void add_words(struct text *file, const int32_t *words, size_t count)
{
    for (size_t i = 0; i < 4 * count; i++)
        text_add_bytes(file, &(char){(char)((uint32_t)words[i / 4] >> (24 - 8 * (i % 4)))}, 1);
}

#define ADD_WORDS(file, ...) \
    add_words(file, (int32_t[]){__VA_ARGS__}, sizeof(int32_t[]){__VA_ARGS__} / sizeof(int32_t))
#define NAME(letter) 1, (letter) << 24

/* CDF-1 with `int a(t, y, x)`, which holds 100 t + 10 y + x, and `short b(t)`, which holds -t. */
static void write_classic(const char *path, int32_t stated_records)
{
    struct text file = {0};
    struct problem problem = {0};
    text_add(&file, "CDF\1");
    ADD_WORDS(&file, stated_records, 10, 3, NAME('t'), 0, NAME('y'), ROWS, NAME('x'), COLUMNS);
    ADD_WORDS(&file, 0, 0, 11, 2);
    ADD_WORDS(&file, NAME('a'), 3, 0, 1, 2, 0, 0, 4, 24, HEADER_BYTES);
    ADD_WORDS(&file, NAME('b'), 1, 0, 0, 0, 3, 4, HEADER_BYTES + 24);
    assert_int_equal(file.length, HEADER_BYTES);
    for (int t = 0; t < RECORDS; t++) {
        for (int i = 0; i < ROWS * COLUMNS; i++)
            ADD_WORDS(&file, 100 * t + 10 * (i / COLUMNS) + i % COLUMNS);
        ADD_WORDS(&file, -t * 65536);
    }
    assert_int_equal(replace_file(path, &file, &problem), 0);
    text_free(&file);
}

static int make_file(void **path)
{
    *path = xformat("%s/datafile-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (close(mkstemp(*path)))
        return -1;
    write_classic(*path, RECORDS);
    return 0;
}

static int remove_file(void **path)
{
    int result = unlink(*path);
    free(*path);
    return result;
}

static struct variable_info described(const char *path, const char *variable)
{
    struct variable_info info = {0};
    struct problem problem = {0};
    if (datafile_describe(path, variable, &info, &problem))
        fail_msg("%s", problem.text);
    return info;
}

static void reads_a_box_from_between_other_records(void **path)
{
    struct problem problem = {0};
    struct variable_info a = described(*path, NULL), b = described(*path, "b");
    struct box inner = {{3, {2, 2, 2}}, {1, 0, 1}}, last = {{1, {3}}, {1}};
    int32_t ints[8];
    assert_int_equal(datafile_read(*path, &a, &inner, DTYPE_INT32, ints, &problem), 0);
    assert_memory_equal(ints, ((int32_t[]){101, 102, 111, 112, 201, 202, 211, 212}), sizeof ints);
    double doubles[3];
    assert_int_equal(datafile_read(*path, &b, &last, DTYPE_FLOAT64, doubles, &problem), 0);
    assert_memory_equal(doubles, ((double[]){-1, -2, -3}), sizeof doubles);
    last.start[0] = 2;
    assert_int_equal(datafile_read(*path, &b, &last, DTYPE_FLOAT64, doubles, &problem), -1);
    assert_contains(problem.text, "outside");
}

static void a_description_follows_the_file(void **path)
{
    assert_int_equal(described(*path, "a").shape.size[0], RECORDS);
    write_classic(*path, 2);
    assert_int_equal(described(*path, "a").shape.size[0], 2);
    write_classic(*path, STREAMED);
    assert_int_equal(described(*path, "a").shape.size[0], RECORDS);
}

static void splits_at_the_last_colon(void **state)
{
    (void)state;
    char *path, *variable;
    struct problem problem = {0};
    assert_int_equal(datafile_split("12:00.nc:g/t", &path, &variable, &problem), 0);
    assert_string_equal(path, "12:00.nc");
    assert_string_equal(variable, "g/t");
    free(path);
    free(variable);
    static const char *const wrong[] = {"a.nc", "a.nc:", ":t", ""};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(datafile_split(wrong[i], &path, &variable, &problem), -1);
}

static bool converts(double value, enum dtype dtype, void *result)
{
    struct problem problem = {0};
    struct variable_info info = {.dtype = DTYPE_FLOAT64};
    return convert_values(&info, &value, 1, dtype, result, &problem) == 0;
}

static void converts_only_what_fits(void **state)
{
    (void)state;
    int8_t narrow;
    int64_t wide;
    float single;
    double pair[2];
    assert_true(converts(-128.4, DTYPE_INT8, &narrow) && narrow == -128);
    assert_false(converts(127.6, DTYPE_INT8, &narrow));
    assert_false(converts(NAN, DTYPE_INT8, &narrow));
    assert_true(converts(-0x1p63, DTYPE_INT64, &wide) && wide == INT64_MIN);
    assert_false(converts(0x1p63, DTYPE_INT64, &wide));
    assert_true(converts(NAN, DTYPE_FLOAT32, &single) && isnan(single));
    assert_false(converts(1e39, DTYPE_FLOAT32, &single));
    assert_true(converts(2.5, DTYPE_COMPLEX128, pair) && pair[0] == 2.5 && pair[1] == 0);

    struct problem problem = {0};
    struct variable_info info = {.dtype = DTYPE_INT8, .is_unsigned = true};
    assert_int_equal(convert_values(&info, &(uint8_t){200}, 1, DTYPE_INT64, &wide, &problem), 0);
    assert_int_equal(wide, 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(reads_a_box_from_between_other_records, make_file,
                                        remove_file),
        cmocka_unit_test_setup_teardown(a_description_follows_the_file, make_file, remove_file),
        cmocka_unit_test(splits_at_the_last_colon),
        cmocka_unit_test(converts_only_what_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
