#include "tests/unit/unit.h"

#include "bench/case/results/digest.h"
#include "kernels/base/memory.h"
#include "kernels/dataset/context.h"

#include <stdlib.h>

/* The milder of each pair, then the worse. */
static const char *const pairs[][2] = {
    {"noisy: launches spread by 35%", "noisy: launches spread by 120%"},
    {"few rounds: 90 rounds gave a precision of 4%, not 1%",
     "few rounds: 10 rounds gave a precision of 9%, not 1%"},
    {"slowdown: a pass went from 9 ms to 18 ms, 2.0 times as long",
     "slowdown: a pass went from 1 ms to 3 ms, 3.0 times as long"},
    {"leak: steady growth on rank 9 in each pass: the heap by 900 KiB",
     "leak: steady growth on rank 1 in each pass: the heap by 1.10 MiB"},
    {"filter: 9 of 90 chunks looked at are stored raw",
     "filter: 2 of 4 chunks looked at are stored raw"},
    {"window: only the first 2 MiB of the sample's 5 MiB are used (40%)",
     "window: only the first 3 MiB of the sample's 30 MiB are used (10%)"},
    {"cached: 20% of the file stayed in memory", "cached: cache is warm"},
};

static void a_case_keeps_the_worst_of_each_kind(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        struct strings warnings = {0};
        warnings_add(&warnings, "%s", pairs[i / 2][i % 2]);
        warnings_add(&warnings, "%s", pairs[i / 2][1 - i % 2]);
        assert_int_equal(warnings.count, 1);
        assert_string_equal(warnings.items[0], pairs[i / 2][1]);
        strings_free(&warnings);
    }
}

static void a_later_sample_may_bring_a_worse_one(void **state)
{
    (void)state;
    struct kernel_context context = {0};
    static const int shares[] = {12, 95, 40};
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        context_warn(&context, WARN_CACHED, "%d%% of the file stayed in memory", shares[i]);
    assert_int_equal(context.warnings.count, 1);
    assert_string_equal(context.warnings.items[0], "cached: 95% of the file stayed in memory");
    strings_free(&context.warnings);
}

static void a_cell_splits_only_where_a_tag_follows(void **state)
{
    (void)state;
    struct strings warnings = {0};
    warnings_split("A note; leak check: 1; 2; short:x", &warnings);
    assert_int_equal(warnings.count, 2);
    assert_string_equal(warnings.items[0], "leak check: 1; 2");
    assert_string_equal(warning_explanation(warnings.items[0]), "1; 2");
    assert_string_equal(warning_explanation(warnings.items[1]), "x");
    strings_free(&warnings);
}

static void a_run_shows_the_worst_of_its_cases(void **state)
{
    (void)state;
    struct measurement cases[3] = {0}, *items[] = {&cases[0], &cases[1], &cases[2]};
    for (int i = 0; i < 3; i++) {
        for (int id = 0; id < PARAM_COUNT; id++)
            cases[i].is.values[id] = "";
        measurement_warn(&cases[i], "%s", pairs[0][i % 2]);
    }
    char *printed;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    digest_print(&(struct measurements){items, 3}, 0, "folder", out);
    fclose(out);
    assert_contains(printed, "3 cases: noisy: launches spread by 120%");
    free(printed);
    for (int i = 0; i < 3; i++)
        strings_free(&cases[i].warnings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_case_keeps_the_worst_of_each_kind),
        cmocka_unit_test(a_later_sample_may_bring_a_worse_one),
        cmocka_unit_test(a_cell_splits_only_where_a_tag_follows),
        cmocka_unit_test(a_run_shows_the_worst_of_its_cases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
