#include "tests/unit/bench/case/config/configs.h"

#include "kernels/base/hash.h"
#include "kernels/base/memory.h"

#define MATRIX(axes) "matrix: {shape: 64x64, " axes "}\n"

static void lists_multiply_in_the_order_of_the_columns(void **state)
{
    (void)state;
    assert_string_equal(cases_of(MATRIX("ranks: [2, 1], api: [hdf5, mpiio]"), NULL, "api ranks"),
                        "hdf5/2 hdf5/1 mpiio/2 mpiio/1");
    assert_string_equal(cases_of("matrix: [{shape: 8, ranks: 1}, {shape: [4, 8], ranks: [1, 2]}]",
                                 NULL, "shape ranks"),
                        "8/1 4/1 4/2 8/2");
}

static void equal_cases_merge(void **state)
{
    (void)state;
    assert_string_equal(
        cases_of(MATRIX("io: [romio, OMPIO, ompio], fcoll: [vulcan, dynamic]"), NULL, "io fcoll"),
        "romio/ ompio/vulcan ompio/dynamic");
    assert_string_equal(cases_of(MATRIX("ranks: [6, max, '6']"), NULL, "ranks"), "6");
}

static void ranges_double_and_end_on_their_top(void **state)
{
    (void)state;
    assert_string_equal(cases_of(MATRIX("ranks: 1..max"), NULL, "ranks"), "1 2 4 6");
    assert_string_equal(cases_of(MATRIX("ranks: [3 .. 13, 2..2]"), NULL, "ranks"), "3 6 12 13 2");
    assert_string_equal(cases_of(MATRIX("ranks: 8..MAX"), NULL, "ranks"), "8");
    assert_string_equal(cases_of(MATRIX("ranks: 6, nodes: 1..max"), NULL, "nodes"), "1 2 3");
}

static void a_range_of_ranks_ends_on_the_max_of_its_nodes(void **state)
{
    (void)state;
    assert_string_equal(cases_of(MATRIX("ranks: 2..max, nodes: [1, 2]"), NULL, "ranks nodes"),
                        "2/1 2/2 4/2");
    assert_string_equal(cases_of(MATRIX("ranks: 1..max, ranks_per_node: 1"), NULL, "ranks"),
                        "1 2 3");
    assert_string_equal(cases_of(MATRIX("ranks: 3..max, nodes: 1"), NULL, "ranks"), "3");
    assert_string_equal(
        cases_of(MATRIX("ranks: 1..max, nodes: 2") "exclude: {ranks: max}", NULL, "ranks"), "1 2");
}

static void cases_go_to_every_target_unless_one_is_named(void **state)
{
    (void)state;
    assert_string_equal(cases_of("targets: {a: /a, b: /b}\n" MATRIX("stripe_count: [2, 4]"), NULL,
                                 "target stripe_count"),
                        "a/ b/2 b/4");
    assert_string_equal(cases_of("targets: {a: /a, b: /b}\n" MATRIX("target: b"), NULL, "target"),
                        "b");
}

static void mappings_are_values(void **state)
{
    (void)state;
    assert_string_equal(
        cases_of(MATRIX("hints: [{}, {b: 'x;y', a: 1}, 'a=1;b=x\\;y', c=3, None]"), NULL, "hints"),
        " a=1;b=x\\;y c=3");
}

static void exclude_compares_canonical_values_and_defaults(void **state)
{
    (void)state;
    assert_string_equal(
        cases_of(MATRIX("ranks: [1, 2], io: [ompio, romio]") "exclude: {io: OMPIO, ranks: 1e0, "
                                                             "dtype: float32}",
                 NULL, "ranks io"),
        "1/romio 2/ompio 2/romio");
    assert_string_equal(
        cases_of(MATRIX("ranks: 1..max") "exclude: [{ranks: [1, max]}]", NULL, "ranks"), "2 4");
    assert_string_equal(cases_of(MATRIX("ranks: [1, max]") "exclude: {ranks: 6}", NULL, "ranks"),
                        "1");
    assert_string_equal(
        cases_of(MATRIX("api: [posix, mpiio], hints: [{}, {a: 1}]") "exclude: {hints: {}}", NULL,
                 "api"),
        "posix mpiio");
}

static void exclude_sees_what_a_case_leaves_empty_as_it_was_given(void **state)
{
    (void)state;
#define NO_POSIX_UNDER_ROMIO "exclude: {api: posix, io: romio}"
    assert_string_equal(cases_of(MATRIX("api: [posix, mpiio], io: [romio, ompio]")
                                     NO_POSIX_UNDER_ROMIO,
                                 NULL, "api io"),
                        "posix/ mpiio/romio mpiio/ompio");
    assert_string_equal(
        cases_of(MATRIX("api: [posix, mpiio], io: romio") NO_POSIX_UNDER_ROMIO, NULL, "api"),
        "mpiio");
    assert_string_equal(
        cases_of(MATRIX("api: hdf5, filter: [none, zstd:3], shuffle: byte") "exclude: {filter: "
                                                                            "none, shuffle: byte}",
                 NULL, "filter"),
        "zstd:3");
    assert_string_equal(
        cases_of(MATRIX("kernel: [write, read]") "exclude: {cache: cold}", NULL, "kernel"),
        "write");
}

static void a_contradiction_is_an_error_unless_it_is_excluded(void **state)
{
    (void)state;
#define CONTRADICTION "matrix:\n  shape: 8\n  io: [default, ompio]\n  mca: {io: ompio321}\n"
    const char *message = refusal(CONTRADICTION, NULL);
    assert_true(starts_with(message, "c.yaml:3: io: ") || starts_with(message, "c.yaml:4: mca: "));
    assert_string_equal(cases_of(CONTRADICTION "exclude: {io: ompio}", NULL, "shape"), "8");
}

/* Entries lie on both sides of the borders between the index's words. */
static void many_excludes_remove_exactly_their_cases(void **state)
{
    (void)state;
    enum { SIDE = 24, ENTRIES = 300 };
    bool excluded[SIDE][SIDE] = {{false}};
    struct text yaml = {0}, expected = {0};
    text_add(&yaml, "matrix:\n  shape: 8\n  records: [");
    add_repeated(&yaml, "%d,", SIDE);
    text_add(&yaml, "]\n  label: [");
    add_repeated(&yaml, "l%d,", SIDE);
    text_add(&yaml, "]\nexclude:\n");
    uint64_t seed = 1;
    for (int i = 0; i < ENTRIES; i++) {
        int records = (int)(random_next(&seed) % SIDE), label = (int)(random_next(&seed) % SIDE);
        text_printf(&yaml, "- {records: %d, label: [l%d, l%d]}\n", records, label, label / 2);
        excluded[records][label] = excluded[records][label / 2] = true;
    }
    for (int i = 0; i < SIDE * SIDE; i++)
        if (!excluded[i / SIDE][i % SIDE])
            text_printf(&expected, "%s%d/l%d", expected.length ? " " : "", i / SIDE, i % SIDE);
    assert_string_equal(cases_of(yaml.data, NULL, "records label"), expected.data);
    text_free(&yaml);
    text_free(&expected);
}

static void a_written_config_gives_the_same_cases(void **state)
{
    (void)state;
    const char *yaml =
        "targets: {a: /a, b: $NO_SUCH}\n"
        "matrix: {shape: 64x64, kernel: [write, read, alltoallw, churn], ranks: 4..max,\n"
        "  api: [posix, hdf5, pnetcdf], filter: [none, gzip], io: [ompio, romio], fcoll: vulcan,\n"
        "  label: ['', 'a, $b'], env: [{}, {A: '', B: 'x;y=\\'}], stripe_count: 2}\n"
        "exclude: [{ranks: max, api: hdf5}]";
    const char *ids = cases_of(yaml, NULL, "case");
    struct case_list cases = {0};
    struct config config = load(yaml, NULL, &cases);
    assert_string_equal(cases_of(yaml_of(config_to_node(&config)), NULL, "case"), ids);
    struct node *listed = config_node_of_cases(&config.settings, cases.items, cases.count);
    assert_string_equal(cases_of(yaml_of(listed), NULL, "case"), ids);
    assert_true(config_sets(&config, PARAM_FCOLL) && !config_sets(&config, PARAM_PML));
    free(cases.items);
    config_free(&config);
}

static void sample_paths_are_expanded_once(void **state)
{
    (void)state;
    setenv("DATA", "/d$x", 1);
    struct config config = load(
        "matrix: {pattern: 'sample:${DATA:-/e}/a.nc:v', source: $DATA/b:c.nc:/g/v}", NULL, NULL);
    const char *yaml = yaml_of(config_to_node(&config));
    assert_contains(yaml, "pattern: sample:/d$$x/a.nc:v\n  source: /d$$x/b:c.nc:/g/v\n");
    config_free(&config);
    config = load(yaml, NULL, NULL);
    assert_string_equal(yaml_of(config_to_node(&config)), yaml);
    config_free(&config);
}

static void wrong_matrices_say_where_and_why(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"matrix:\n  api:\n  - hdf5\n  - netcfd", "c.yaml:4: api: "},
        {MATRIX("api: netcfd"), "did you mean 'netcdf'?"},
        {MATRIX("rank: 1"), "c.yaml:1: matrix: unknown key 'rank'; did you mean 'ranks'?"},
        {MATRIX("rounds: 1"), "'rounds' is a setting: it belongs at the top level"},
        {MATRIX("exclude: []"), "it belongs at the top level"},
        {MATRIX("api: []"), "api: the list is empty. Accepted: "},
        {MATRIX("api: "), "api: expected a value, found nothing"},
        {MATRIX("api: [[hdf5]]"), "found a list"},
        {"matrix:\n  ranks: 1, 2", "go in brackets"},
        {MATRIX("ranks: 4..2"), "a range goes from a number up to"},
        {MATRIX("ranks: max..4"), "a range goes from a number up to"},
        {MATRIX("ranks: 1..x"), "in the range '1..x'"},
        {MATRIX("records: [1,000]"), "'1,000' is ambiguous"},
        {"matrix: {shape: [4096, 4096]}", "write 4096x4096 for one value"},
        {MATRIX("chunk: [64, 8]"), "write 64x8 for one value"},
        {MATRIX("target: tpm"), "did you mean 'tmp'?"},
        {MATRIX("target: /scratch"), "is a folder, not a target's name"},
        {MATRIX("mca: {btl: self,tcp}"), "'tcp' has no value"},
        {MATRIX("hints: {cb_nodes: [1, 2]}"), "write a list of mappings"},
        {MATRIX("pattern: 'sample:$NO_SUCH/a.nc:v'"), "$NO_SUCH is not set"},
        {"matrix:\n- {shape: 8}\n- {api: hdf5}", "c.yaml:3: shape is missing"},
        {"matrix:\n  shape:8", "a space after the colon"},
        {"matrix: {shape:8}", "a space after the colon"},
        {"matrix:\n  shape: 8\n  api:hdf5\n", "from line 3. Write 'key: value'"},
        {"matrix:", "matrix: expected a mapping of parameters"},
        {"matrix: []", "matrix: the list is empty"},
        {MATRIX("") "exclude: [{}]", "c.yaml:2: exclude: an empty entry"},
        {MATRIX("") "exclude: [{api: mpiio}]", "c.yaml:2: exclude: every case is excluded"},
        {MATRIX("") "exclude: [{io: romeo}]", "did you mean 'romio'?"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_contains(refusal(pairs[i][0], NULL), pairs[i][1]);
}

static void the_limit_on_cases_counts_ranges_targets_and_all_blocks(void **state)
{
    (void)state;
    struct text yaml = {0};
    text_add(&yaml, "x-block: &b\n  shape: 8\n  ranks: [1, 2]\n  label: [");
    add_repeated(&yaml, "l%d,", CONFIG_MAX_CASES / 4);
    text_add(&yaml, "]\nmatrix: [*b, {<<: *b, dtype: int8}]");
    struct case_list cases = {0};
    struct config config = load(yaml.data, NULL, &cases);
    assert_int_equal(cases.count, CONFIG_MAX_CASES);
    static const char *const more[] = {"ranks=1,2,3", "ranks=1..max", "targets={a: /a, b: /b}",
                                       "hints.a=1,2"};
    for (size_t i = 0; i < COUNT_OF(more); i++)
        assert_contains(refusal(yaml.data, SET(more[i])), "limit of 100000 cases");
    free(cases.items);
    config_free(&config);
    text_free(&yaml);
}

static void values_targets_and_excludes_are_limited(void **state)
{
    (void)state;
    static const struct {
        const char *start, *repeated;
        int limit;
    } limits[] = {
        {"matrix:\n  label: ", "x", CONFIG_MAX_VALUE_BYTES},
        {"targets:", "\n  t%d: /t", CONFIG_MAX_TARGETS},
        {"exclude:", "\n- {label: l%d}", CONFIG_MAX_EXCLUDES},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct text yaml = {0};
        text_add(&yaml, limits[i].start);
        add_repeated(&yaml, limits[i].repeated, limits[i].limit + 1);
        assert_contains(refusal(yaml.data, NULL), "the limit of");
        text_free(&yaml);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_multiply_in_the_order_of_the_columns),
        cmocka_unit_test(equal_cases_merge),
        cmocka_unit_test(ranges_double_and_end_on_their_top),
        cmocka_unit_test(a_range_of_ranks_ends_on_the_max_of_its_nodes),
        cmocka_unit_test(cases_go_to_every_target_unless_one_is_named),
        cmocka_unit_test(mappings_are_values),
        cmocka_unit_test(exclude_compares_canonical_values_and_defaults),
        cmocka_unit_test(exclude_sees_what_a_case_leaves_empty_as_it_was_given),
        cmocka_unit_test(a_contradiction_is_an_error_unless_it_is_excluded),
        cmocka_unit_test(many_excludes_remove_exactly_their_cases),
        cmocka_unit_test(a_written_config_gives_the_same_cases),
        cmocka_unit_test(sample_paths_are_expanded_once),
        cmocka_unit_test(wrong_matrices_say_where_and_why),
        cmocka_unit_test(the_limit_on_cases_counts_ranges_targets_and_all_blocks),
        cmocka_unit_test(values_targets_and_excludes_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
