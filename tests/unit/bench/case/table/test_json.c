#include "bench/case/table/json.h"
#include "tests/unit/unit.h"

#include <math.h>

static void values_nest_and_text_stays_text(void **state)
{
    (void)state;
    struct text json = {0};
    json_open(&json, NULL, "{");
    json_text(&json, "a\"[", "\\ \n \xc3\xa9 \xff {");
    json_open(&json, "list", "[");
    json_number(&json, NULL, NAN);
    json_number(&json, NULL, 78062317569.0);
    json_integer(&json, NULL, INT64_MAX);
    json_flag(&json, NULL, true);
    json_close(&json, "]");
    json_text(&json, "none", NULL);
    json_close(&json, "}");
    assert_string_equal(json.data,
                        "{\"a\\\"[\":\"\\\\ \\u000a \xc3\xa9 \\udcff {\","
                        "\"list\":[null,78062317569,9223372036854775807,true],\"none\":null}");
    text_free(&json);
}

static void rows_have_the_same_columns_in_both_formats(void **state)
{
    (void)state;
    const char *const expected[] = {"io,speedup\n\"a,b\",0\n\"a,b\",0.5\n",
                                    "{\"io\":\"a,b\",\"speedup\":0},"
                                    "{\"io\":\"a,b\",\"speedup\":0.5}"};
    for (int json = 0; json < 2; json++) {
        struct text out = {0};
        struct export export = {.out = &out, .json = json};
        for (int row = 0; row < 2; row++) {
            export_text(&export, "io", "a,b");
            export_number(&export, "speedup", row / 2.0);
            export_end_row(&export);
        }
        assert_string_equal(out.data, expected[json]);
        text_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_nest_and_text_stays_text),
        cmocka_unit_test(rows_have_the_same_columns_in_both_formats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
