#include "tests/unit/unit.h"

#include "bench/case/table/csv.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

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

static int match_row(struct csv *csv, void *context, struct problem *problem)
{
    (void)problem;
    struct csv *rest = context;
    assert_true(rest->count > 0);
    assert_int_equal(csv->rows[0].line, rest->rows[0].line);
    assert_string_equal(csv_text(csv, 0, "a"), csv_text(rest, 0, "a"));
    assert_string_equal(csv_text(csv, 0, "b"), csv_text(rest, 0, "b"));
    rest->rows++;
    rest->count--;
    return 0;
}

/* The first row's length moves the ends of the blocks through every byte of the later rows. */
static void scanning_in_blocks_gives_the_rows_of_the_whole_file(void **state)
{
    (void)state;
    const char *row = "1;\"x\"\"\r\ny\"\r\n", *endings[] = {"", "2;whole", "torn", "3;\"open"};
    for (size_t shift = 0; shift < strlen(row); shift++) {
        struct text text = {0};
        text_printf(&text, "a;b\r\n0;%0*d\r\n", shift ? 65000 + (int)shift : 200000, 0);
        for (int i = 0; i < 100; i++)
            text_add(&text, row);
        text_add(&text, endings[shift % 4]);
        struct csv whole = parse(text.data, CSV_MAY_END_SHORT), rest = whole, scanned;
        assert_int_equal(whole.count, 101 + (shift % 4 == 1));
        char path[] = "/tmp/test_csv.XXXXXX";
        int fd = mkstemp(path);
        assert_true(write_fully(fd, text.data, text.length));
        if (shift % 4 != 1)
            assert_int_equal(ftruncate(fd, 500000), 0);
        struct problem problem = {0};
        csv_scan(path, CSV_MAY_END_SHORT, &scanned, match_row, &rest, &problem);
        close(fd);
        unlink(path);
        assert_string_equal(problem.text, "");
        assert_int_equal(rest.count, 0);
        csv_free(&scanned);
        csv_free(&whole);
        text_free(&text);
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
        cmocka_unit_test(scanning_in_blocks_gives_the_rows_of_the_whole_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
