#include "tests/unit/unit.h"

#include "bench/case/params/case.h"
#include "bench/case/params/fit.h"
#include "bench/case/params/mapping.h"
#include "kernels/base/memory.h"

static struct problem problem;

/* `words` is "key=value key=value". The machine has 8 ranks on 2 nodes. */
static struct bench_case resolve(const char *words)
{
    const char *given[PARAM_COUNT] = {[PARAM_TARGET] = "tmp"};
    struct strings pairs = {0};
    struct bench_case resolved = {0};
    enum param_id blamed;
    problem = (struct problem){0};
    strings_split(&pairs, words, ' ');
    for (size_t i = 0; i < pairs.count && !problem.status; i++) {
        char *value = pairs.items[i];
        int id = param_find(strsep(&value, "="));
        assert_in_range(id, 0, PARAM_COUNT - 1);
        param_canonical(id, value, &given[id], &problem);
    }
    if (!problem.status)
        case_resolve(given, &(struct case_context){8, 2, false, "OMPI_MCA_"}, &resolved, &blamed,
                     &problem);
    strings_free(&pairs);
    return resolved;
}

/* Old results are paired with new ones by these. A change that fails here breaks that. */
static void ids_never_change(void **state)
{
    (void)state;
    static const char *const pinned[][2] = {
        {"ranks=4 shape=100000x30000", "c6684b7dd4b63a5f7"},
        {"kernel=read api=netcdf ranks=2 shape=64x64 io=romio", "c4b6927007889fb48"},
        {"api=hdf5 shape=8 filter=zlib hints=b=2;a=1", "c1370d93785faa2e2"},
        {"kernel=alltoallw shape=8x8 pml=ucx", "c9071f7957e7239db"},
    };
    for (size_t i = 0; i < COUNT_OF(pinned); i++) {
        struct bench_case resolved = resolve(pinned[i][0]);
        assert_string_equal(resolved.id, pinned[i][1]);
    }
}

static void spellings_defaults_and_what_means_nothing_leave_the_id(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"shape=1e3X2_000 api=NetCDF4 dtype=double", "shape=1000x2000 api=netcdf dtype=float64"},
        {"shape=8 ranks=8 sync=yes steps=1", "shape=8"},
        {"shape=8 io=romio321 fcoll=vulcan", "shape=8 io=romio"},
        {"shape=8 pml=ucx btl=tcp", "shape=8 pml=ucx"},
        {"shape=8 btl=tcp,vader,self", "shape=8 btl=sm+tcp"},
        {"shape=8 api=posix io=romio hints=a=1 stripe_count=4", "shape=8 api=posix"},
        {"shape=8 filter=lzf alignment=4096", "shape=8 filter=lzf"},
        {"shape=8 nodes=1", "shape=8 nodes=1 ranks=4"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct bench_case a = resolve(pairs[i][0]), b = resolve(pairs[i][1]);
        assert_int_equal(strlen(a.id), 17);
        assert_string_equal(a.id, b.id);
    }
}

static void wrong_values_are_explained(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"ranks=all", "unknown value 'all'. Accepted: max, a number, 1..max"},
        {"ranks=0", "from 1 to 16777216. Accepted: max, a number, 1..max"},
        {"nodes=mx", "did you mean 'max'? Accepted: auto, max, a number, 1..max"},
        {"api=hdf5", "shape is missing"},
        {"shape=3e9x3e9", "have 2^63 bytes or more"},
        {"shape=8 io=romio mca=io=ompio", "io is set both as 'io: romio' and in mca"},
        {"shape=8 pml=ob1 env=OMPI_MCA_pml=ucx", "pml is set both as 'pml: ob1' and in env"},
        {"shape=8 mca=a=1 env=OMPI_MCA_a=2", "env sets OMPI_MCA_a, and so does mca"},
        {"env=a=1;a=2", "'a' is given twice"},
        /* A mapping that was accepted as hints is checked anew as an environment. */
        {"hints=a.b=1 env=a.b=1", "'a.b' is not a variable's name"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        resolve(cases[i][0]);
        assert_contains(problem.text, cases[i][1]);
    }
}

static void mappings_keep_any_value(void **state)
{
    (void)state;
    static const char *const values[] = {"", ";", "\\", "a;b=c\\;", ";;\\\\x"};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        struct text mapping = {0};
        mapping_add(&mapping, "keys", values[i]);
        mapping_add(&mapping, "last", "key=1");
        assert_string_equal(mapping_find(text_string(&mapping), "keys"), values[i]);
        assert_string_equal(mapping_find(text_string(&mapping), "last"), "key=1");
        assert_null(mapping_find(text_string(&mapping), "key"));
        text_free(&mapping);
    }
}

static const char *misfit(int64_t memory, int64_t space, bool in_memory, bool shared)
{
    const struct footprint footprint = {.memory = {8 * GIB, GIB}, .file = {8 * GIB, GIB}};
    struct filesystem target = {.total_bytes = 99 * GIB, .free_bytes = space * GIB};
    target.in_memory = in_memory;
    problem = (struct problem){0};
    fit_check(
        &footprint,
        &(struct node_room){2, memory * GIB, &target, "/t", shared, {target.free_bytes, NULL}},
        &problem);
    return problem.text;
}

static void a_node_holds_its_own_ranks_and_perhaps_every_rank_s_file(void **state)
{
    (void)state;
    assert_string_equal(misfit(3, 2, false, false), "");
    assert_string_equal(misfit(2, 2, false, false),
                        "needs 2.19 GiB of memory on a node, and 2.00 GiB are available");
    assert_contains(misfit(4, 2, true, false),
                    "4.19 GiB of memory on a node, with its file on tmpfs");
    assert_string_equal(misfit(3, 2, false, true),
                        "needs 8.00 GiB of space in /t, and 2.00 GiB are free");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_never_change),
        cmocka_unit_test(spellings_defaults_and_what_means_nothing_leave_the_id),
        cmocka_unit_test(wrong_values_are_explained),
        cmocka_unit_test(mappings_keep_any_value),
        cmocka_unit_test(a_node_holds_its_own_ranks_and_perhaps_every_rank_s_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
