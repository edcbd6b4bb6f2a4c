#include "tests/unit/unit.h"

#include "bench/table/csv.h"
#include "kernels/base/memory.h"

#include <math.h>

static struct csv parse(const char *text, enum csv_ending ending)
{
    struct csv csv;
    struct problem problem = {0};
    if (csv_parse("f.csv", text, strlen(text), ending, &csv, &problem))
        fail_msg("%s", problem.text);
    return csv;
}

static void text_survives_a_round_trip(void **state)
{
    (void)state;
    const char *cells[] = {"",   "a,b", "say \"hi\"", "two\nlines", "=1+1", " =1",  "-x",
                           "'s", "'=1", "@a;=b",      "\tx",        " a ",  "größe"};
    struct text out = {0};
    text_add(&out, "n,cell\n");
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        csv_add_integer(&out, (int64_t)i);
        csv_add_text(&out, cells[i]);
        csv_end_row(&out);
    }
    struct csv csv = parse(out.data, CSV_WHOLE);
    assert_int_equal(csv.count, COUNT_OF(cells));
    for (size_t i = 0; i < csv.count; i++)
        assert_string_equal(csv_text(&csv, i, "cell"), cells[i]);
    csv_free(&csv);
    text_free(&out);
}

static void only_text_is_guarded(void **state)
{
    (void)state;
    struct text out = {0};
    csv_add_text(&out, "=A1");
    csv_add_text(&out, "+1,2");
    csv_add_number(&out, -0.5);
    csv_add_number(&out, NAN);
    csv_end_row(&out);
    assert_string_equal(out.data, "'=A1,\"'+1,2\",-0.5,\n");
    text_free(&out);
}

static void every_cut_of_a_row_is_torn(void **state)
{
    (void)state;
    const char *whole = "a,b\n1,x\n", *text = "a,b\n1,x\n2,\"y\nz\"\n";
    for (size_t length = strlen(whole); length < strlen(text); length++) {
        struct csv csv;
        struct problem problem = {0};
        assert_int_equal(csv_parse("f", text, length, CSV_MAY_BE_TORN, &csv, &problem), 0);
        assert_int_equal(csv.count, 1);
        assert_int_equal(csv.torn, length > strlen(whole));
        assert_int_equal(csv.whole_length, strlen(whole));
        csv_free(&csv);
    }
}

static void spreadsheet_forms_are_read(void **state)
{
    (void)state;
    struct csv csv = parse("\xEF\xBB\xBFsep=;\r\nSync;bytes;t\r\n;;\r\nTRUE; 1,2E+10 ;0,25\r\n"
                           "false;1.048.576;1,234",
                           CSV_WHOLE);
    struct problem problem = {0};
    for (size_t row = 0; row < 2; row++) {
        bool sync;
        int64_t bytes;
        double t;
        assert_int_equal(csv_flag(&csv, row, "sync", &sync, &problem), 0);
        assert_int_equal(csv_integer(&csv, row, "bytes", &bytes, &problem), 0);
        assert_int_equal(csv_number(&csv, row, "t", &t, &problem), 0);
        assert_int_equal(sync, !row);
        assert_int_equal(bytes, row ? 1048576 : 12000000000);
        assert_true(t == (row ? 1.234 : 0.25));
    }
    csv_free(&csv);
}

static void doubtful_files_are_refused_with_line_and_cause(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"a,t\n1,2\n3\n", "f.csv:3: 1 cells"},
        {"a,t\n1,0,5\n", "f.csv:2: 3 cells"},
        {"a,t\n1,\"2\n", "f.csv:2: a quote is never closed"},
        {"t,T\n", "f.csv:1: two columns are named 't'"},
        {"a,t\n1,\"1,234\"\n", "f.csv:2: t: '1,234' is ambiguous"},
        {"a;t\n1;0,5\n2;1.234\n", "f.csv:3: t: '1.234' has a decimal '.'"},
        {"a;t\n1;12.345.678\n", "f.csv:2: t: '12.345.678' is not a plain number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct csv csv;
        struct problem problem = {0};
        double t;
        csv_parse("f.csv", cases[i][0], strlen(cases[i][0]), CSV_WHOLE, &csv, &problem);
        for (size_t row = 0; row < csv.count; row++)
            csv_number(&csv, row, "t", &t, &problem);
        assert_contains(problem.text, cases[i][1]);
        csv_free(&csv);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_survives_a_round_trip),
        cmocka_unit_test(only_text_is_guarded),
        cmocka_unit_test(every_cut_of_a_row_is_torn),
        cmocka_unit_test(spreadsheet_forms_are_read),
        cmocka_unit_test(doubtful_files_are_refused_with_line_and_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
