#include "tests/unit/unit.h"

#include "bench/case/table/table.h"
#include "kernels/base/map.h"

#include <stdlib.h>

static void columns_align_by_screen_width(void **state)
{
    (void)state;
    struct table table = {0};
    const char *names[] = {"größe", "日本", "\033[2J\n\xFF"};
    for (int i = 0; i < 3; i++) {
        table_left(&table, "name", names[i]);
        table_left(&table, "unused", "");
        table_right(&table, "n", intern_format("%d", i * 50));
        table_end_row(&table);
    }
    char *printed;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    table_print(&table, out);
    fclose(out);
    assert_string_equal(printed, "name      n\n"
                                 "größe     0\n"
                                 "日本     50\n"
                                 "?[2J ?  100\n");
    free(printed);
    table_free(&table);
}

static void check_printed(const struct table *table, const char *prose, const char *expected)
{
    char *printed;
    size_t length;
    FILE *out = open_memstream(&printed, &length);
    setenv("COLUMNS", "40", 1);
    if (table)
        table_print(table, out);
    else
        print_wrapped(out, "%s", prose);
    fclose(out);
    assert_string_equal(printed, expected);
    free(printed);
}

static void long_text_and_then_the_last_columns_go_under_their_row(void **state)
{
    (void)state;
    const char *cells[][4] = {{"hints", "a_title_of_18_wide", "another_just_as_long", "n"},
                              {"romio_cb_write=enable;cb_nodes=2", "1", "2", "3"},
                              {"", "4", "5", ""}};
    struct table table = {0};
    for (int row = 1; row < 3; row++) {
        for (int i = 0; i < 4; i++)
            (i ? table_right : table_left)(&table, cells[0][i], cells[row][i]);
        table_end_row(&table);
    }
    check_printed(&table, NULL,
                  "a_title_of_18_wide  another_just_as_long\n"
                  "                 1                     2\n"
                  "    hints:\n"
                  "      romio_cb_write=enable;cb_nodes=2;\n"
                  "      n: 3\n"
                  "                 4                     5\n");
    table_free(&table);
}

static void prose_breaks_at_spaces_and_else_between_characters(void **state)
{
    (void)state;
    check_printed(NULL, "", "\n");
    check_printed(NULL, "these are exactly forty columns of prose and more",
                  "these are exactly forty columns of prose\n  and more\n");
    check_printed(NULL, " 日本日本日本日本日本日本日本日本日本日本",
                  " 日本日本日本日本日本日本日本日本日本日\n   本\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_align_by_screen_width),
        cmocka_unit_test(long_text_and_then_the_last_columns_go_under_their_row),
        cmocka_unit_test(prose_breaks_at_spaces_and_else_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
