#include "tests/unit/bench/case/config/configs.h"

#include "kernels/base/memory.h"

#define SMALL "matrix: {shape: 8x8, api: hdf5}"

static void an_axis_is_replaced_in_every_block(void **state)
{
    (void)state;
    const char *yaml = "matrix: [{shape: 8, ranks: [1, 3]}, {shape: 16}]";
    assert_string_equal(cases_of(yaml, SET("ranks=2,4"), "shape ranks"), "8/2 8/4 16/2 16/4");
    assert_string_equal(cases_of(yaml, SET("ranks=1", "matrix.ranks = 4..max"), "ranks"),
                        "4 6 4 6");
    assert_string_equal(cases_of(yaml, SET("exclude=[{shape: 8}]"), "shape"), "16");
    assert_string_equal(cases_of("{}", SET("shape=4x4, 1e2 x 2"), "shape"), "4x4 100x2");
}

static void a_replaced_value_is_not_read(void **state)
{
    (void)state;
    assert_string_equal(cases_of("rounds: many\nmatrix: {shape: 8, pattern: 'sample:$NO_SUCH:v'}",
                                 SET("rounds=1", "pattern=ramp"), "pattern"),
                        "ramp");
}

static void settings_and_targets_are_replaced(void **state)
{
    (void)state;
    struct config config =
        load("{budget: 1h, targets: {a: /a, b: /b}}",
             SET("rounds=1", "budget=none", "name=x,y", "targets.a=/m,n", "targets.c.d=/c"), NULL);
    const char *yaml = yaml_of(config_to_node(&config));
    assert_contains(yaml, "name: x,y\ntargets:\n  a: /m,n\n  b: /b\n  c.d: /c\nrounds: 1\n");
    assert_contains(yaml, "budget: none");
    config_free(&config);
    assert_string_equal(cases_of(SMALL, SET("targets.disk=/d"), "target"), "disk");
}

static void an_entry_goes_into_every_mapping(void **state)
{
    (void)state;
    const char *yaml = "matrix: {shape: 8, hints: [{}, {a: 1, n: 9}]}";
    assert_string_equal(cases_of(yaml, SET("hints.n=2"), "hints"), "n=2 a=1;n=2");
    assert_string_equal(cases_of(yaml, SET("hints.n=2,4", "hints.a=0"), "hints"),
                        "a=0;n=2 a=0;n=4");
    assert_string_equal(cases_of(yaml, SET("hints=b=1;c=2", "hints.c=3"), "hints"), "b=1;c=3");
    assert_string_equal(cases_of(yaml, SET("hints.c=3", "hints={}"), "hints"), "");
    assert_string_equal(cases_of(SMALL, SET("env.A=[1, 2]"), "env"), "A=1 A=2");
}

static void commas_inside_a_value_stay_there(void **state)
{
    (void)state;
    static const char *const triples[][3] = {
        {"filter=plugin:307:1,2,lzf,plugin:308", "filter", "plugin:307:1:2 lzf plugin:308"},
        {"mca.btl=self,tcp", "mca", "btl=self,tcp"},
        {"mca=btl=self,tcp;coll=a,b", "mca", "btl=self,tcp;coll=a,b"},
        {"hints.cb_config_list=a:1,b:2", "hints", "cb_config_list=a:1,b:2"},
        {"env.GPUS=\"0,1\"", "env", "GPUS=0,1"},
        {"env.A=x;y", "env", "A=x\\;y"},
        {"label=[\"a,b\", c]", "label", "a,b c"},
        {"label=a: b #c", "label", "a: b #c"},
    };
    for (size_t i = 0; i < COUNT_OF(triples); i++)
        assert_string_equal(cases_of(SMALL, SET(triples[i][0]), triples[i][1]), triples[i][2]);
    struct config config = load(SMALL, SET("pattern=sample:/a,b.nc:v,ramp"), NULL);
    assert_contains(yaml_of(config_to_node(&config)), "['sample:/a,b.nc:v', ramp]");
    config_free(&config);
}

static void a_wrong_word_is_quoted_in_the_message(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"ranks", "--set ranks: expected KEY=VALUE"},
        {"rank=2", "--set rank=2: unknown key 'rank'; did you mean 'ranks'?"},
        {"ranks=", "--set ranks=: ranks: expected a value, found nothing"},
        {"ranks=2,,4", "found nothing"},
        {"ranks=two", "--set ranks=two: ranks: "},
        {"ranks=[2", "not valid YAML"},
        {"rounds=1,2", "--set rounds=1,2: rounds: '1,2'"},
        {"ranks.a=1", "'ranks' has no entries"},
        {"targets.tmp=", "expected a folder"},
        {"hints.a=[]", "the list is empty"},
        {"env.GPUS=0,1", "write [0,1] for several cases"},
        {"hints=a=1,b=2", "separate entries with ';'"},
        {"btl=self,tcp", "self is implied"},
        {"shape=4096,4096", "write 4096x4096"},
        {"label=caf\xE9", "not valid UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_contains(refusal(SMALL, SET(pairs[i][0])), pairs[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_axis_is_replaced_in_every_block),
        cmocka_unit_test(a_replaced_value_is_not_read),
        cmocka_unit_test(settings_and_targets_are_replaced),
        cmocka_unit_test(an_entry_goes_into_every_mapping),
        cmocka_unit_test(commas_inside_a_value_stay_there),
        cmocka_unit_test(a_wrong_word_is_quoted_in_the_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
