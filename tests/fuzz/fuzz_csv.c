/* Reads an input as CSV, and each of its cells as every type. */
#include "tests/fuzz/fuzz.h"

#include "bench/case/table/csv.h"

#include <math.h>

static void read_cell(struct csv *csv, size_t row, const char *column)
{
    struct problem as_number = {0}, as_integer = {0}, as_flag = {0};
    const char *text = csv_text(csv, row, column);
    double number;
    int64_t integer;
    bool flag;
    if (csv_number(csv, row, column, &number, &as_number) == 0)
        REQUIRE(!isinf(number), text);
    if (csv_integer(csv, row, column, &integer, &as_integer) == 0)
        REQUIRE(integer >= 0, text);
    if (csv_flag(csv, row, column, &flag, &as_flag) != 0)
        REQUIRE(starts_with(as_flag.text, "input:"), as_flag.text);
}

static void read_table(const char *bytes, size_t size, enum csv_ending ending)
{
    struct problem problem = {0};
    struct csv csv;
    if (csv_parse("input", bytes, size, ending, &csv, &problem)) {
        REQUIRE(starts_with(problem.text, "input"), problem.text);
        return;
    }
    REQUIRE(csv.whole_length <= size, "");
    for (size_t row = 0; row < csv.count; row++)
        for (size_t i = 0; i < csv.names.count; i++)
            read_cell(&csv, row, csv.names.items[i]);
    csv_free(&csv);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_table((const char *)data, size, CSV_WHOLE);
    read_table((const char *)data, size, CSV_MAY_BE_TORN);
    return 0;
}
