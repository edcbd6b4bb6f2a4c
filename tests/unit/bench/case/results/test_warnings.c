#include "tests/unit/unit.h"

#include "bench/case/results/digest.h"
#include "kernels/base/memory.h"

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

static void stored_warnings_get_their_figures_back(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        struct warnings warnings = {0};
        warnings_from_cell(&warnings, pairs[i / 2][i % 2], NULL);
        warnings_from_cell(&warnings, pairs[i / 2][1 - i % 2], NULL);
        char *cell = warnings_to_cell(&warnings);
        assert_string_equal(cell, pairs[i / 2][1]);
        free(cell);
        warnings_free(&warnings);
    }
}

static void the_figure_decides_and_not_the_text(void **state)
{
    (void)state;
    struct warnings warnings = {0};
    static const int shares[] = {12, 95, 40};
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        warnings_add(&warnings, WARN_CACHED, shares[i], "%d%% was evicted", 100 - shares[i]);
    assert_int_equal(warnings.count, 1);
    assert_string_equal(warnings.items[0].text, "5% was evicted");
    warnings_free(&warnings);
}

static void a_cell_splits_only_where_a_tag_follows(void **state)
{
    (void)state;
    struct warnings warnings = {0};
    warnings_from_cell(&warnings, "A note; leak check: 1; 2; noisy: y; short:x", WARN_NOISY);
    assert_int_equal(warnings.count, 2);
    assert_string_equal(warnings_find(&warnings, WARN_LEAK_CHECK)->text, "1, 2");
    assert_string_equal(warnings_find(&warnings, WARN_SHORT)->text, "x");
    warnings_free(&warnings);
}

static void a_run_shows_the_worst_of_its_cases(void **state)
{
    (void)state;
    struct measurement cases[3] = {0}, *items[] = {&cases[0], &cases[1], &cases[2]};
    for (int i = 0; i < 3; i++) {
        for (int id = 0; id < PARAM_COUNT; id++)
            cases[i].is.values[id] = "";
        warnings_from_cell(&cases[i].warnings, pairs[0][i % 2], NULL);
    }
    char *printed;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    digest_print(&(struct measurements){items, 3}, 0, "folder", out);
    fclose(out);
    assert_contains(printed, "3 cases: noisy: launches spread by 120%");
    free(printed);
    for (int i = 0; i < 3; i++)
        warnings_free(&cases[i].warnings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_warnings_get_their_figures_back),
        cmocka_unit_test(the_figure_decides_and_not_the_text),
        cmocka_unit_test(a_cell_splits_only_where_a_tag_follows),
        cmocka_unit_test(a_run_shows_the_worst_of_its_cases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
