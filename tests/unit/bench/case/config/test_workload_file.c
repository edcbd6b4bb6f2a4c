#include "tests/unit/bench/case/config/configs.h"

#include "bench/case/config/workload_file.h"
#include "kernels/api/spec.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <ftw.h>
#include <unistd.h>

#define TWO_ARRAYS                                            \
    "api: hdf5\ndtype: int16\nhints: {a: 1, b: 1}\narrays:\n" \
    "  - {name: u, shape: 8x6, variables: 2, decomp: cols}\n" \
    "  - {name: v, shape: 10, dtype: float64, decomp: root, filter: \"zlib:1\"}\n"
#define MAP(LAST) "version 2001 npes 2 ndims 1\n6\n0 3\n1 3 5\n1 2\n2 " LAST "\n"

static char folder[] = "/tmp/bench-workloads-XXXXXX";

static int enter_folder(void **state)
{
    (void)state;
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    (void)state;
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void save(const char *path, const char *contents)
{
    struct problem problem = {0};
    struct text text = {0};
    text_add(&text, contents);
    if (strchr(path, '/'))
        make_folders(intern_format("%.*s", (int)strcspn(path, "/"), path), &problem);
    assert_int_equal(replace_file(path, &text, &problem), 0);
    text_free(&text);
}

static const char *matrix_of(const char *path)
{
    return intern_format("matrix: {workload: %s, ranks: 2}", path);
}

static struct bench_case only_case(const char *path, const char *const *sets)
{
    struct case_list cases = {0};
    struct config config = load(matrix_of(path), sets, &cases);
    assert_int_equal(cases.count, 1);
    struct bench_case only = cases.items[0];
    free(cases.items);
    config_free(&config);
    return only;
}

static struct spec spec_of(const char *path, const char *const *sets)
{
    struct spec spec;
    struct bench_case only = only_case(path, sets);
    assert_int_equal(case_to_spec(only.values, &spec, &(struct problem){0}), 0);
    return spec;
}

static const char *id_of(const char *path, const char *contents)
{
    save(path, contents);
    return cases_of(matrix_of(path), NULL, "case");
}

static void the_matrix_wins_over_an_array_and_an_array_over_the_top(void **state)
{
    (void)state;
    save("two.yaml", TWO_ARRAYS);
    struct spec spec = spec_of("two.yaml", NULL);
    assert_int_equal(spec.array_count, 2);
    assert_string_equal(spec.arrays[1].name, "v");
    assert_true(spec.arrays[0].dtype == DTYPE_INT16 && spec.arrays[1].dtype == DTYPE_FLOAT64);
    assert_true(spec.arrays[0].layout == LAYOUT_CONTIGUOUS &&
                spec.arrays[1].layout == LAYOUT_CHUNKED);
    /* The parameters' defaults override too. */
    spec = spec_of("two.yaml", SET("dtype=float32", "filter=none", "api=mpiio", "hints.b=2"));
    assert_true(spec.arrays[0].dtype == DTYPE_FLOAT32 && spec.arrays[1].dtype == DTYPE_FLOAT32);
    assert_null(spec.arrays[1].filter.codec);
    assert_string_equal(spec.hints, "a=1;b=2");
    assert_string_equal(cases_of(matrix_of("two.yaml"), SET("records=0,3"),
                                 "workload api shape dtype pattern records"),
                        "two/hdf5///random/0 two/hdf5///random/3");
}

static void scale_grows_the_axis_that_the_file_splits(void **state)
{
    (void)state;
    save("two.yaml", TWO_ARRAYS);
    struct spec spec = spec_of("two.yaml", SET("scale=3", "decomp=rows"));
    assert_string_equal(shape_format(&spec.arrays[0].shape).text, "8x18");
    assert_string_equal(shape_format(&spec.arrays[1].shape).text, "10");
}

/* tune and shrink make new cases from what a case has. */
static void what_a_case_has_gives_the_case_again(void **state)
{
    (void)state;
    static const char *const sets[] = {"api=mpiio",    "filter=none", "dtype=float32",
                                       "shuffle=byte", "chunk=rank",  "kernel=read",
                                       "hints.c=3",    "scale=2",     "memory_dtype=int16"};
    save("two.yaml", TWO_ARRAYS);
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        struct bench_case first = only_case("two.yaml", SET(sets[i])), brief, whole;
        const char *had[PARAM_COUNT] = {0}, *all[PARAM_COUNT] = {0};
        for (int id = 0; id < PARAM_COUNT; id++) {
            had[id] = case_has(&first, id) ? first.values[id] : NULL;
            all[id] = *first.values[id] ? first.values[id] : NULL;
        }
        struct case_context context = {.max_ranks = MAX_RANKS, .max_nodes = MAX_NODES};
        enum param_id blamed;
        assert_int_equal(case_resolve(had, &context, &brief, &blamed, &(struct problem){0}), 0);
        assert_int_equal(case_resolve(all, &context, &whole, &blamed, &(struct problem){0}), 0);
        assert_string_equal(brief.id, first.id);
        assert_string_equal(whole.id, first.id);
        assert_string_not_equal(first.id, only_case("two.yaml", NULL).id);
    }
}

static void the_id_follows_the_content_and_not_the_place(void **state)
{
    (void)state;
    const char *yaml = "arrays: [{name: u, decomp: 'map:m.txt'}]";
    save("a/m.txt", MAP("4"));
    save("b/m.txt", MAP("4"));
    save("c/m.txt", MAP("6"));
    save("m.txt", "a file of the current folder does not count");
    const char *id = id_of("a/w.yaml", yaml);
    assert_string_equal(id_of("b/other.yml",
                              "\xEF\xBB\xBF# the same\r\ndtype: FLOAT32\r\narrays:\r\n"
                              "- {decomp: 'MAP:./m.txt', shape: 6, name: u}\r\n"),
                        id);
    assert_string_not_equal(id_of("c/w.yaml", yaml), id);
    assert_string_not_equal(id_of("a/x.yaml", "arrays: [{name: v, decomp: 'map:m.txt'}]"), id);
    assert_string_equal(
        cases_of(matrix_of("[a/w.yaml, b/other.yml, c/w.yaml]"), NULL, "workload decomp shape"),
        "w/map:m.txt/6 w-2/map:m-3.txt/6");
    assert_string_equal(
        cases_of("matrix: {decomp: 'map:a/m.txt', ranks: 2}", NULL, "case"),
        cases_of("matrix: {decomp: 'map:b/m.txt', ranks: 2, shape: 6}", NULL, "case"));
}

static void mistakes_name_the_file_the_line_and_the_cause(void **state)
{
    (void)state;
    static const char *const mistakes[][2] = {
        {"arrays:\n- {name: u}", "bad.yaml:2: the array 'u' has no shape"},
        {"arrays:\n- {shap: 4}", "bad.yaml:2: unknown key 'shap'; did you mean 'shape'"},
        {"arrays:\n- {Shape: 4}", "bad.yaml:2: write the key 'Shape' in lower case"},
        {"arrays:\n- {shape: 4, dtype: flaot32}", "bad.yaml:2: dtype: unknown value 'flaot32'"},
        {"arrays:\n- {shape: 4, api: hdf5}", "bad.yaml:2: 'api' is the same for all arrays"},
        {"arrays:\n- {shape: [72, 866]}", "bad.yaml:2: shape: a workload gives one value"},
        {"arrays:\n- {shape: 4, name: a/b}", "bad.yaml:2: name: a name starts with"},
        {"arrays:\n- {shape: 1, name: dim, variables: 2}", "bad.yaml:2: name: the files use 'dim'"},
        {"arrays:\n- {shape: 4, name: record}", "bad.yaml:2: name: the files use 'record'"},
        {"shape: 4\narrays:\n- name: u\n- name: u",
         "bad.yaml:4: name: the array on line 3 is also"},
        {"shape: 4\narrays:\n- name: u_1\n- {name: u, variables: 2}", "bad.yaml:3: name: 'u_1'"},
        {"arrays:\n- {shape: 7, decomp: 'map:good.txt'}",
         "bad.yaml:2: shape: the array 'array1': the map is of 6, and the shape is 7"},
        {"arrays:\n- {decomp: 'map:outside.txt'}", "outside.txt: line 6"},
        {"arrays:\n- {decomp: 'map:absent.nc:D1'}", "absent.nc:D1: No such file"},
        {"arrays:\n- u", "bad.yaml:2: arrays: expected an array"},
        {"arrays: []", "bad.yaml:1: arrays: expected a list"},
        {"api: hdf5", "bad.yaml:1: arrays is missing"},
        {"- {shape: 4}", "bad.yaml:1: a workload is a mapping"},
        {"ranks: 1..4\narrays: [{shape: 4}]", "bad.yaml:1: ranks: a workload gives one value"},
        {"rounds: 3", "bad.yaml:1: 'rounds' is a setting"},
        {"matrix: {shape: 4}", "bad.yaml:1: this is a config"},
        {"workload: bad.yaml", "bad.yaml:1: 'workload' belongs in the config's matrix"},
    };
    save("good.txt", MAP("4"));
    save("outside.txt", MAP("7"));
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        save("bad.yaml", mistakes[i][0]);
        assert_contains(refusal(matrix_of("bad.yaml"), NULL), mistakes[i][1]);
    }
    struct text many = {0};
    text_add(&many, "shape: 1\narrays:\n");
    add_repeated(&many, "- {}\n", WORKLOAD_MAX_ARRAYS + 1);
    save("bad.yaml", intern_text(&many));
    assert_contains(refusal(matrix_of("bad.yaml"), NULL), "more than the limit of 10000");
    assert_contains(refusal(matrix_of("./absent.yaml"), NULL), "c.yaml:1: workload: cannot");
    save("two.yaml", TWO_ARRAYS);
    assert_contains(refusal(matrix_of("two.yaml"), SET("decomp=map:good.txt")), "the array u (");
    assert_contains(only_case("two.yaml", SET("kernel=alltoallw")).reason, "not a workload");
}

static void the_matrix_gives_the_order_of_a_workloads_map(void **state)
{
    (void)state;
    save("either.txt", "version 2001 npes 2 ndims 2\n4 2\n0 4\n1 2 3 4\n1 4\n5 6 7 8\n");
    save("open.yaml", "api: hdf5\narrays: [{decomp: 'map:either.txt'}]");
    save("said.yaml", "api: hdf5\narrays: [{decomp: 'map:either.txt', map_order: fortran}]");
    assert_contains(refusal(matrix_of("open.yaml"), NULL), "set map_order");
    assert_string_equal(
        cases_of("matrix: {workload: open.yaml, map_order: fortran}", NULL, "shape"), "2x4");
    assert_string_equal(cases_of(matrix_of("said.yaml"), SET("map_order=c"), "shape"), "4x2");
    assert_string_equal(only_case("open.yaml", SET("map_order=fortran")).id,
                        only_case("said.yaml", NULL).id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_matrix_wins_over_an_array_and_an_array_over_the_top),
        cmocka_unit_test(scale_grows_the_axis_that_the_file_splits),
        cmocka_unit_test(what_a_case_has_gives_the_case_again),
        cmocka_unit_test(the_id_follows_the_content_and_not_the_place),
        cmocka_unit_test(the_matrix_gives_the_order_of_a_workloads_map),
        cmocka_unit_test(mistakes_name_the_file_the_line_and_the_cause),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
