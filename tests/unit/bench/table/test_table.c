#include "tests/unit/unit.h"

#include "bench/table/table.h"

#include <stdlib.h>

static void columns_align_by_screen_width(void **state)
{
    (void)state;
    struct table table = {0};
    table_add_column(&table, "name", TABLE_LEFT);
    table_add_column(&table, "unused", TABLE_LEFT);
    table_add_column(&table, "n", TABLE_RIGHT);
    const char *names[] = {"größe", "日本", "\033[2J\n\xFF"};
    for (int i = 0; i < 3; i++) {
        table_add(&table, names[i]);
        table_add(&table, "");
        table_printf(&table, "%d", i * 50);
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(columns_align_by_screen_width)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
