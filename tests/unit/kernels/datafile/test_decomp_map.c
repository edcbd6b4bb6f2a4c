/* ParallelIO's text maps. The end-to-end tests read the netCDF formats, from real libraries. */
#include "kernels/base/files.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/decomp_map.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define HEADER "version 2001 npes 3 ndims 2 \n4 3 \n"
static const char clean[] = HEADER "0 6\n7 8 0 9 1 2 \n1 0\n\n2 3\n3 0 12 \n";

static char path[4096];

static void save(const char *contents)
{
    struct text text = {0};
    text_add(&text, contents);
    assert_int_equal(replace_file(path, &text, &(struct problem){0}), 0);
    text_free(&text);
}

static struct decomp_map scanned(const char *contents)
{
    struct decomp_map map;
    struct problem problem = {0};
    save(contents);
    if (decomp_map_scan(path, &map, &problem))
        fail_msg("%s", problem.text);
    return map;
}

static uint64_t hash_of(const char *contents)
{
    struct decomp_map map = scanned(contents);
    free(map.marks);
    return map.hash;
}

static void assert_part(const struct decomp_map *map, int rank, int ranks, const char *expected)
{
    struct map_part part;
    struct text found = {0};
    int64_t elements = 0;
    assert_int_equal(decomp_map_load(map, rank, ranks, &part, &(struct problem){0}), 0);
    for (int64_t i = 0; i < part.run_count; i++) {
        struct flat_run run = part.runs[i];
        text_printf(&found, "%s%d+%d", i ? " " : "", (int)run.start, (int)run.count);
        elements += run.count;
    }
    assert_string_equal(text_string(&found), expected);
    assert_int_equal(decomp_map_elements(map, rank, ranks), elements);
    assert_int_equal(decomp_map_runs(map, rank, ranks), part.run_count);
    text_free(&found);
    free(part.runs);
    free(part.boxes);
}

static void ranks_are_dealt_out_in_groups(void **state)
{
    (void)state;
    const struct decomp_map *map;
    save(clean);
    assert_int_equal(decomp_map_describe(path, &map, &(struct problem){0}), 0);
    assert_string_equal(shape_format(&map->shape).text, "3x4");
    assert_int_equal(map->elements, 7);
    assert_part(map, 0, 1, "6+3 0+2 2+1 11+1");
    assert_part(map, 0, 2, "6+3 0+2");
    assert_part(map, 1, 2, "2+1 11+1");
    assert_part(map, 1, 3, "");
    assert_part(map, 2, 5, "2+1 11+1");
    assert_part(map, 4, 5, "");
}

static void the_hash_follows_the_content_and_not_its_spelling(void **state)
{
    (void)state;
    static const char *const same[] = {
        "version 2001 npes 3 ndims 2\r\n4 3\r\n0 6\r\n7 8 0 9 1 2\r\n1 0\r\n\r\n2 3\r\n3 0 12\r\n",
        "\xEF\xBB\xBFVersion\t2001 NPES 3 ndims 2\n\n4\t3\n0 5\n7 8\n9 1 2\n1 0\n2 2\n3 12",
        HEADER
        "0 5\n7 8 9 1 2\n1 1\n0\n2 2\n3 12\n\nObtained 2 stack frames.\na.exe() [0x13]\n42\n",
        HEADER "0 5\n7 8 9 1 2\n1 0\n\n2 2\n3 12\nioid\t514\n",
    };
    static const char *const other[] = {
        HEADER "0 5\n7 8 9 1 2\n1 2\n3 12\n2 0\n",
        HEADER "0 5\n7 8 9 1 2\n1 0\n2 2\n3 11\n",
        "version 2001 npes 3 ndims 2\n3 4\n0 5\n7 8 9 1 2\n1 0\n2 2\n3 12\n",
    };
    uint64_t hash = hash_of(clean);
    for (size_t i = 0; i < COUNT_OF(same); i++)
        assert_int_equal(hash_of(same[i]), hash);
    for (size_t i = 0; i < COUNT_OF(other); i++)
        assert_int_not_equal(hash_of(other[i]), hash);
}

static void a_refusal_has_the_file_the_line_and_the_cause(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"", "the file is empty"},
        {"\x1f\x8b", "packed with gzip"},
        {"rank,index\n", "line 1: expected a netCDF file or the line 'version 2001"},
        {"version 2002 npes 1 ndims 1\n4\n", "line 1: the version is 2002"},
        {"version 2001 npes 1 ndims 7\n", "line 1: ndims is 7"},
        {"version 2001 npes 0 ndims 1\n4\n", "it has 0 ranks"},
        {"version 2001 npes 9999999 ndims 1\n4\n", "the limits are 1 and 4194304"},
        {"version 2001 npes 1 ndims 2\n4 0\n", "line 2: expected a dimension of 1 or more"},
        {"version 2001 npes 1 ndims 2\n99999999999 99999999999\n", "the limit of 8589934592"},
        {"version 2001 npes 1 ndims 1\n4 3\n0 1\n1\n", "line 2: rank 0: expected its line"},
        {HEADER "0 500000001\n1", "line 3: rank 0: the map has more than the limit of 500 million"},
        {HEADER "0 -1\n", "-1 is not a number of entries"},
        {HEADER "0 2\n1 13\n",
         "line 4: rank 0: entry 2 of 2: index 13 lies outside the array of 3x4"},
        {HEADER "0 2\n1 -1\n", "index -1 lies outside"},
        {HEADER "0 2\n1 2.0\n", "expected an index, and found '2.0'"},
        {HEADER "0 2\n1 99999999999999999999\n", "expected an index"},
        {HEADER "0 2\n1 2 3\n", "line 4: rank 0: the line goes on with '3'"},
        {HEADER "0 4\n4 5\n1 2\n6 7\n", "is the count of the rank before it wrong?"},
        {HEADER "0 2\n1 2\n1 3\n4", "line 6: rank 1: entry 2 of 3: the file ends"},
        {HEADER "0 1\n1\n1 0\n", "rank 2: the file ends"},
        {HEADER "0 1\n1\n1 0\n2 0\n3 1\n5\n", "line 7: rank 2: more numbers follow"},
        {HEADER "0 1\n0\n1 0\n2 0\n", "no rank has an element"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const struct decomp_map *map;
        struct problem problem = {0};
        save(pairs[i][0]);
        assert_int_equal(decomp_map_describe(path, &map, &problem), -1);
        assert_true(starts_with(problem.text, path));
        assert_contains(problem.text, pairs[i][1]);
    }
}

static void shared_elements_are_counted_once_and_the_first_is_named(void **state)
{
    (void)state;
    struct decomp_map map = scanned(HEADER "0 1\n1\n1 2\n5 6\n2 2\n6 1\n");
    assert_string_equal(map.conflict,
                        "line 8: rank 2: entry 1 of 2: index 6 has two writers, ranks 1 and 2");
    assert_true(map.elements == 5 && map.distinct == 3);
    free(map.marks);
    map = scanned(HEADER "0 1\n1\n1 3\n5 6 5\n2 0\n");
    assert_contains(map.conflict, "rank 1 lists it twice");
    free(map.marks);
}

static void the_entries_show_the_order_only_where_one_fits(void **state)
{
    (void)state;
    static const struct {
        const char *rest;
        enum map_order order;
    } maps[] = {
        {"2\n3 4\n0 6\n1 4 5 8 9 12\n1 0\n", MAP_ORDER_C},
        {"2\n4 3\n0 6\n1 4 5 8 9 12\n1 0\n", MAP_ORDER_FORTRAN},
        {"3\n2 3 5\n0 4\n2 8 17 23\n1 0\n", MAP_ORDER_C},     /* two columns on both levels */
        {"2\n3 4\n0 3\n1 2 3\n1 3\n4 5 6\n", MAP_ORDER_AUTO}, /* rows, or an even split */
        {"2\n3 4\n0 3\n1 6 7\n1 0\n", MAP_ORDER_AUTO},
        {"2\n3 4\n0 3\n1..2 5..6 9..10\n1 0\n", MAP_ORDER_FORTRAN}, /* a recording's */
        {"2\n1 9\n0 2\n1 6\n1 0\n", MAP_ORDER_C},                   /* one level */
    };
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        char *contents = xformat("version 2001 npes 2 ndims %s", maps[i].rest);
        struct decomp_map map = scanned(contents);
        assert_int_equal(map.order, maps[i].order);
        free(map.marks);
        free(contents);
    }
}

/* The map is many buffers long, and only the last rank's part is left sound. */
static void a_rank_reads_only_its_own_part(void **state)
{
    (void)state;
    enum { ENTRIES = 50000 };
    struct text text = {0};
    text_printf(&text, "version 2001 npes 3 ndims 1\n%d\n", 3 * ENTRIES);
    for (int rank = 0; rank < 3; rank++) {
        text_printf(&text, "%d %d\n", rank, ENTRIES);
        for (int i = 1; i <= ENTRIES; i++)
            text_printf(&text, "%d%c", rank * ENTRIES + i, i < ENTRIES ? ' ' : '\n');
    }
    struct decomp_map map = scanned(text.data);
    memset(text.data + 100, '#', (size_t)map.marks[2].position - 100);
    save(text.data);
    assert_part(&map, 2, 3, "100000+50000");
    assert_int_equal(decomp_map_load(&map, 1, 3, &(struct map_part){0}, &(struct problem){0}), -1);
    free(map.marks);
    text_free(&text);
}

static void a_map_that_changed_is_not_loaded(void **state)
{
    (void)state;
    struct problem problem = {0};
    struct decomp_map map = scanned(clean);
    save(HEADER "0 6\n7 5 0 9 1 2 \n1 0\n\n2 3\n3 0 12 \n");
    assert_int_equal(decomp_map_load(&map, 0, 3, &(struct map_part){0}, &problem), -1);
    assert_contains(problem.text, "changed since it was checked");
    free(map.marks);
}

static void a_name_is_a_word_after_the_last_colon(void **state)
{
    (void)state;
    static const char *const cases[][3] = {{"12:00/a.nc:D2", "12:00/a.nc", "D2"},
                                           {"a:b/map", "a:b/map", ""},
                                           {"at:noon.dat", "at:noon.dat", ""},
                                           {"map_12:00", "map_12:00", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *file;
        const char *name;
        decomp_map_split(cases[i][0], &file, &name);
        assert_string_equal(file, cases[i][1]);
        assert_string_equal(name ? name : "", cases[i][2]);
        free(file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_dealt_out_in_groups),
        cmocka_unit_test(the_hash_follows_the_content_and_not_its_spelling),
        cmocka_unit_test(a_refusal_has_the_file_the_line_and_the_cause),
        cmocka_unit_test(shared_elements_are_counted_once_and_the_first_is_named),
        cmocka_unit_test(the_entries_show_the_order_only_where_one_fits),
        cmocka_unit_test(a_rank_reads_only_its_own_part),
        cmocka_unit_test(a_map_that_changed_is_not_loaded),
        cmocka_unit_test(a_name_is_a_word_after_the_last_colon),
    };
    snprintf(path, sizeof path, "%s/map-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (close(mkstemp(path)))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
