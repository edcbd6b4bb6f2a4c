#include "bench/tools/try/outputs.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

/* `runs` has a word for each run, which starts with O for the program's own settings or T for the
 * trial. Pairs of a file's name and its contents follow. */
static struct output_verdict judge(const char *runs, bool in_place)
{
    struct outputs outputs = {0};
    struct changed_parts changed = {0};
    struct strings words = {0};
    strings_split(&words, runs, ' ');
    for (size_t i = 0; i < words.count; i++) {
        struct fingerprint items[4];
        struct fingerprints prints = {items, 0};
        for (const char *pair = words.items[i] + 1; *pair; pair += 2)
            items[prints.count++] =
                (struct fingerprint){intern_format("%c", pair[0]),
                                     in_place && i,
                                     false,
                                     {"", false, PART_DATA, 1000, (uint64_t)pair[1]}};
        if (*words.items[i] == 'O')
            outputs_add_own(&outputs, &prints);
        else
            outputs_add_trial(&outputs, &prints, &changed);
    }
    struct output_verdict verdict = outputs_judge(&outputs, &changed);
    strings_free(&words);
    outputs_free(&outputs);
    free(changed.items);
    return verdict;
}

static void a_missing_or_a_new_file_differs(void **state)
{
    (void)state;
    assert_int_equal(judge("Oa1b1 Oa1b1 Ta1b1 Oa1b1", false).result, OUTPUT_SAME);
    assert_string_equal(judge("Oa1b1 Oa1b1 Ta1 Oa1b1", false).differences, "b");
    assert_string_equal(judge("Oa1 Oa1 Ta1c1 Oa1", false).differences, "c");
}

static void one_wrong_run_among_right_ones_differs(void **state)
{
    (void)state;
    assert_int_equal(judge("Oa1 Oa1 Ta2 Ta1 Oa1 Ta1 Oa1", false).result, OUTPUT_DIFFERS);
}

static void a_date_that_changes_late_or_names_the_files_only_varies(void **state)
{
    (void)state;
    assert_int_equal(judge("Oa1 Oa1 Ta2 Oa2", false).result, OUTPUT_VARIES);
    struct output_verdict named = judge("Oa1w1 Oa1x1 Ta1y1 Oa1z1", false);
    assert_int_equal(named.result, OUTPUT_VARIES);
    assert_int_equal(named.compared_bytes, 1000);
    assert_string_equal(judge("Oa1w1 Oa1x1 Ta2y1 Oa1z1", false).differences, "a");
}

static void damage_that_outlives_its_trial_differs(void **state)
{
    (void)state;
    struct output_verdict verdict = judge("Oa1 Oa1 Ta2 Oa2", true);
    assert_int_equal(verdict.result, OUTPUT_DIFFERS);
    assert_string_equal(verdict.left_by_trial, "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_or_a_new_file_differs),
        cmocka_unit_test(one_wrong_run_among_right_ones_differs),
        cmocka_unit_test(a_date_that_changes_late_or_names_the_files_only_varies),
        cmocka_unit_test(damage_that_outlives_its_trial_differs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
