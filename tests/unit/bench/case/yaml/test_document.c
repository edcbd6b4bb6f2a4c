#include "tests/unit/bench/case/config/configs.h"

#include "kernels/base/memory.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static const char *rewritten(const char *bytes, size_t length)
{
    struct problem problem = {0};
    struct node *root;
    if (document_parse("d.yaml", bytes, length, &root, &problem) == 0)
        return yaml_of(root);
    return intern(problem.text);
}

static void encodings_and_line_ends_give_the_same_tree(void **state)
{
    (void)state;
    const char *clean = "a: \"é\"\nb: 2\n";
    assert_string_equal(rewritten(BYTES("a: é\nb: 2")), clean);
    assert_string_equal(rewritten(BYTES("\xEF\xBB\xBF"
                                        "a: é\r\nb: '2'\r\n")),
                        clean);
    assert_string_equal(rewritten(BYTES("---\na: é\rb: !!str 2\r---\n")), clean);
    assert_string_equal(rewritten(BYTES("\xFF\xFE"
                                        "a\0:\0 \0\xE9\0\n\0b\0:\0 \0"
                                        "2\0")),
                        clean);
    assert_string_equal(rewritten(BYTES("\xFE\xFF\0a\0:\0 \0\xE9\0\n\0b\0:\0 \0"
                                        "2")),
                        clean);
    assert_string_equal(rewritten(BYTES("a\0:\0 \0\xE9\0\n\0b\0:\0 \0"
                                        "2\0")),
                        clean);
}

static void own_keys_win_over_merged_ones_and_the_first_merge_over_later_ones(void **state)
{
    (void)state;
    assert_string_equal(rewritten(BYTES("{<<: [&p {a: 1, b: 1}, {b: 2, c: 2}], a: 0, d: *p}")),
                        "a: 0\nd:\n  a: 1\n  b: 1\nb: 1\nc: 2\n");
    assert_string_equal(rewritten(BYTES("[&a 1, *a, &a 2, *a]")), "[1, 1, 2, 2]\n");
    assert_string_equal(rewritten(BYTES("'<<': 1")), "\"<<\": 1\n");
}

static void mistakes_name_their_line_and_cause(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        size_t length;
        const char *place, *cause;
    } mistakes[] = {
        {BYTES("a: 1\nb: 2\na: 3"), "d.yaml:3: ", "duplicate key 'a', first on line 1"},
        {BYTES("a:\n\tb: 1"), "d.yaml:2: ", "has a tab"},
        {BYTES("a:\xC2\xA0x\nb: 1"), "d.yaml:2: ", "line before has a no-break space"},
        {BYTES("```yaml\na: 1\n```"), "d.yaml:1: ", "Remove the ``` lines"},
        {BYTES("a: 1\n---\nb: 2"), "d.yaml:3: ", "second YAML document"},
        {BYTES("a: 1\nb: x\0y"), "d.yaml:2: ", "NUL"},
        {BYTES("a: 1\nb: \"x\\0y\""), "d.yaml:2: ", "NUL"},
        {BYTES("a: 1\n\n# caf\xE9 noir\n"), "d.yaml:3: ", "save it as UTF-8"},
        {BYTES("a: \x1B"), "d.yaml:1: ", "U+001B"},
        {BYTES("a: {b: ${X}}"), "d.yaml:1: ", "put ${VARIABLE} in quotes"},
        {BYTES("a: *x2"), "d.yaml:1: ", "starts with * in quotes"},
        {BYTES("a: &a [*a]"), "d.yaml:1: ", "inside its own anchor"},
        {BYTES("a: !include b"), "d.yaml:1: ", "'!include' is not supported"},
        {BYTES("\n%TAG ! x\n---\na: 1"), "d.yaml:2: ", "%TAG is not supported"},
        {BYTES("a: 1\n<<: 2"), "d.yaml:2: ", "only mappings can be merged"},
        {BYTES("[a]: 1"), "d.yaml:1: ", "a key cannot be a list"},
        {BYTES("a: [1,\nb: 2\n"), "d.yaml:3: ", "from line 1"},
        {BYTES("# nothing\n"), "d.yaml ", "is empty"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const char *message = rewritten(mistakes[i].bytes, mistakes[i].length);
        assert_contains(message, mistakes[i].place);
        assert_contains(message, mistakes[i].cause);
    }
}

static void nesting_is_limited_also_through_aliases(void **state)
{
    (void)state;
    struct text yaml = {0};
    add_repeated(&yaml, "[", DOCUMENT_MAX_DEPTH);
    add_repeated(&yaml, "]", DOCUMENT_MAX_DEPTH);
    assert_contains(rewritten(yaml.data, yaml.length), "- - []");
    text_clear(&yaml);
    add_repeated(&yaml, "[", 1000000);
    text_add(&yaml, "%");
    assert_contains(rewritten(yaml.data, yaml.length), "limit of 32 levels");
    text_clear(&yaml);
    text_add(&yaml, "- &a0 x\n");
    for (int i = 0; i < DOCUMENT_MAX_DEPTH; i++)
        text_printf(&yaml, "- &a%d [*a%d]\n", i + 1, i);
    assert_contains(rewritten(yaml.data, yaml.length), "limit of 32 levels");
    text_free(&yaml);
}

static void aliases_are_limited_in_values_and_in_bytes(void **state)
{
    (void)state;
    struct text yaml = {0};
    text_add(&yaml, "- &a0 []\n");
    for (int i = 0; i < 25; i++)
        text_printf(&yaml, "- &a%d [*a%d, *a%d, *a%d]\n", i + 1, i, i, i);
    assert_contains(rewritten(yaml.data, yaml.length), "aliases expand beyond the limit");
    text_clear(&yaml);
    text_add(&yaml, "- &a ");
    add_repeated(&yaml, "x", 100000);
    add_repeated(&yaml, "\n- *a", 100);
    assert_contains(rewritten(yaml.data, yaml.length), "aliases expand beyond the limit");
    text_free(&yaml);
}

static void text_that_other_readers_would_convert_is_quoted(void **state)
{
    (void)state;
    static const char *const texts[] = {"1.10", "no",   "Null", "~",          "0x10", "010",
                                        "1e5",  "1:30", "",     "2026-01-05", "1_0",  "True"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char *quoted = xformat("\"%s\"\n", texts[i]);
        assert_string_equal(yaml_of(node_scalar(texts[i])), quoted);
        free(quoted);
    }
    assert_string_equal(yaml_of(node_scalar("a\xFF\xED\xA0\x80")), "\"a����\"\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodings_and_line_ends_give_the_same_tree),
        cmocka_unit_test(own_keys_win_over_merged_ones_and_the_first_merge_over_later_ones),
        cmocka_unit_test(mistakes_name_their_line_and_cause),
        cmocka_unit_test(nesting_is_limited_also_through_aliases),
        cmocka_unit_test(aliases_are_limited_in_values_and_in_bytes),
        cmocka_unit_test(text_that_other_readers_would_convert_is_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
