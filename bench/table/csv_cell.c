/* One cell of a CSV file, written and read. */
#include "bench/table/csv.h"

#include "kernels/base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* A leading ' is guarded too, so that the reader can tell it from a guard. */
static bool needs_guard(const char *text)
{
    char first = text[strspn(text, " \t\r\n")];
    return (first && strchr("=+-@'", first)) || *text == '\t' || *text == '\r';
}

void csv_add_text(struct text *out, const char *text)
{
    text = text ? text : "";
    bool padded = *text && (*text == ' ' || text[strlen(text) - 1] == ' ');
    const char *quote = padded || strpbrk(text, ",;\t\"\r\n") ? "\"" : "";
    text_printf(out, "%s%s", quote, needs_guard(text) ? "'" : "");
    for (; *text; text++)
        text_add_bytes(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    text_printf(out, "%s,", quote);
}

void csv_add_number(struct text *out, double value)
{
    if (isfinite(value))
        text_printf(out, "%.9g", value);
    text_add(out, ",");
}

void csv_add_integer(struct text *out, int64_t value)
{
    text_printf(out, "%" PRId64 ",", value);
}

void csv_end_row(struct text *out)
{
    if (out->length && out->data[out->length - 1] == ',')
        out->length--;
    text_add(out, "\n");
}

const char *csv_text(const struct csv *csv, size_t row, const char *column)
{
    size_t index;
    if (!map_find(&csv->columns, column, &index))
        return "";
    const char *cell = csv->rows[row].cells.items[index];
    return cell + (*cell == '\'' && needs_guard(cell + 1));
}

int csv_blame(const struct csv *csv, size_t row, const char *column, struct problem *problem)
{
    problem_prefix(problem, "%s:%d: %s: ", csv->origin, csv->rows[row].line, column);
    return -1;
}

/* Counts the groups that follow the first in a number like 1,048,576; 0 for any other form. */
static int thousands_groups(const char *text)
{
    size_t lead = strspn(text, DIGITS);
    char mark = text[lead];
    if (lead < 1 || lead > 3 || *text == '0' || !mark || !strchr(",. '", mark))
        return 0;
    int groups = 0;
    for (text += lead; *text == mark && strspn(text + 1, DIGITS) == 3; text += 4)
        groups++;
    return *text ? 0 : groups;
}

/* A spreadsheet that expects decimal commas takes 1.234 for 1234, and leaves 0.5 as it is. */
static int note_decimal_mark(struct csv *csv, const char *cell, char mark, struct problem *problem)
{
    if (csv->decimal_mark && csv->decimal_mark != mark)
        return FAIL(problem,
                    "'%s' has a decimal '%c', but other numbers in the file have '%c': "
                    "use the original file",
                    cell, mark, csv->decimal_mark);
    csv->decimal_mark = mark;
    return 0;
}

static int parse_number(struct csv *csv, const char *cell, bool whole, double *value,
                        struct problem *problem)
{
    int groups = thousands_groups(cell);
    bool comma_may_be_decimal = csv->delimiter != ',' || csv->decimal_mark == ',';
    if (groups == 1 && (whole || (strchr(cell, ',') && !comma_may_be_decimal)))
        return FAIL(problem, "'%s' is ambiguous: save numbers without thousands separators", cell);
    bool grouped = whole && groups;
    struct text plain = {0};
    for (const char *c = cell; *c; c++)
        if (!grouped || strchr(DIGITS, *c))
            text_add_bytes(&plain, *c == ',' ? "." : c, 1);
    struct problem ignored = {0};
    int failed = parse_real(text_string(&plain), value, &ignored);
    text_free(&plain);
    if (failed)
        return FAIL(problem, "'%s' is not a plain number such as 1048576 or 0.25", cell);
    const char *mark = strpbrk(cell, ".,");
    return mark && !grouped ? note_decimal_mark(csv, cell, *mark, problem) : 0;
}

int csv_number(struct csv *csv, size_t row, const char *column, double *value,
               struct problem *problem)
{
    const char *cell = csv_text(csv, row, column);
    *value = NAN;
    if (*cell && parse_number(csv, cell, false, value, problem))
        return csv_blame(csv, row, column, problem);
    return 0;
}

static int parse_integer(struct csv *csv, const char *cell, int64_t *value, struct problem *problem)
{
    double real;
    if (parse_number(csv, cell, true, &real, problem))
        return -1;
    if (real < 0 || real >= 0x1p63 || real != floor(real))
        return FAIL(problem, "'%s' is not a whole number of 0 or more", cell);
    /* A double holds only 53 bits. */
    *value = cell[strspn(cell, DIGITS)] ? (int64_t)real : strtoll(cell, NULL, 10);
    return 0;
}

int csv_integer(struct csv *csv, size_t row, const char *column, int64_t *value,
                struct problem *problem)
{
    const char *cell = csv_text(csv, row, column);
    *value = 0;
    if (*cell && parse_integer(csv, cell, value, problem))
        return csv_blame(csv, row, column, problem);
    return 0;
}

int csv_flag(const struct csv *csv, size_t row, const char *column, bool *value,
             struct problem *problem)
{
    const char *cell = csv_text(csv, row, column);
    *value = false;
    if (*cell && parse_flag(cell, value, problem))
        return csv_blame(csv, row, column, problem);
    return 0;
}
