#include "bench/case/table/csv.h"

#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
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
    if (!text || !*text) {
        text_add_bytes(out, ",", 1);
        return;
    }
    bool padded = *text == ' ' || text[strlen(text) - 1] == ' ';
    bool quoted = padded || strpbrk(text, ",;\t\"\r\n");
    if (quoted || needs_guard(text))
        text_add(out, !quoted ? "'" : needs_guard(text) ? "\"'" : "\"");
    for (const char *quote; quoted && (quote = strchr(text, '"')); text = quote + 1)
        text_printf(out, "%.*s\"\"", (int)(quote - text), text);
    text_add(out, text);
    text_add(out, quoted ? "\"," : ",");
}

void add_finite_number(struct text *out, double value)
{
    text_printf(out, value == floor(value) && fabs(value) < 0x1p63 ? "%.0f" : "%.9g", value);
}

void csv_add_number(struct text *out, double value)
{
    if (isfinite(value))
        add_finite_number(out, value);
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

struct scanner {
    const char *at, *end;
    int line;
    char delimiter;
    bool more_to_come; /* `end` is not the end of the file */
};

enum row_end { ROW_ENDED, ROW_AT_END_OF_FILE, ROW_IN_OPEN_QUOTE };

static bool skip(struct scanner *scanner, const char *prefix)
{
    if (scanner->at == scanner->end || *scanner->at != *prefix)
        return false;
    size_t length = strlen(prefix);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, prefix, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

static bool skip_line_end(struct scanner *scanner)
{
    bool found = skip(scanner, "\r\n") || skip(scanner, "\n") || skip(scanner, "\r");
    scanner->line += found;
    return found;
}

static bool at_cell_end(const struct scanner *scanner)
{
    return scanner->at == scanner->end || *scanner->at == scanner->delimiter ||
           *scanner->at == '\n' || *scanner->at == '\r';
}

/* Returns false when the quote is never closed. */
static bool scan_quoted(struct scanner *scanner, struct text *cell)
{
    while (scanner->at < scanner->end) {
        char c = *scanner->at++;
        if (c == '"' && !skip(scanner, "\""))
            return true;
        scanner->line += c == '\n';
        text_add_bytes(cell, &c, 1);
    }
    return false;
}

/* Spaces around a cell count only inside quotes. */
static bool scan_cell(struct scanner *scanner, struct text *cell)
{
    while (skip(scanner, " "))
        continue;
    if (skip(scanner, "\"") && !scan_quoted(scanner, cell))
        return false;
    const char *start = scanner->at, *end = start;
    for (; !at_cell_end(scanner); scanner->at++)
        if (*scanner->at != ' ')
            end = scanner->at + 1;
    text_add_bytes(cell, start, (size_t)(end - start));
    return true;
}

static enum row_end scan_row(struct scanner *scanner, struct strings *cells)
{
    struct text cell = {0};
    bool closed;
    do {
        text_clear(&cell);
        closed = scan_cell(scanner, &cell);
        strings_add(cells, text_string(&cell));
    } while (closed && skip(scanner, (char[]){scanner->delimiter, '\0'}));
    text_free(&cell);
    if (!closed)
        return ROW_IN_OPEN_QUOTE;
    return skip_line_end(scanner) ? ROW_ENDED : ROW_AT_END_OF_FILE;
}

/* Column names hold none of the delimiters, so the first one in the file is the file's. */
static void find_delimiter(struct scanner *scanner)
{
    const char *c = scanner->at;
    while (c < scanner->end && !strchr(",;\t", *c))
        c++;
    if (c < scanner->end)
        scanner->delimiter = *c;
    if (skip(scanner, (char[]){'s', 'e', 'p', '=', scanner->delimiter, '\0'}))
        skip_line_end(scanner);
}

static bool blank_from(const struct strings *cells, size_t first)
{
    for (size_t i = first; i < cells->count; i++)
        if (cells->items[i][strspn(cells->items[i], " ")])
            return false;
    return true;
}

static int take_header(struct csv *csv, struct strings *cells, struct problem *problem)
{
    for (size_t i = 0; i < cells->count; i++) {
        char *name = trim(cells->items[i]);
        for (char *c = name; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        if (*name && map_add(&csv->columns, name, i) != i)
            return FAIL(problem, "two columns are named '%s'", name);
        strings_add(&csv->names, name);
    }
    return 0;
}

static int take_row(struct csv *csv, struct csv_row *row, struct problem *problem)
{
    if (blank_from(&row->cells, 0))
        return 0;
    if (!csv->names.count)
        return take_header(csv, &row->cells, problem);
    if (row->cells.count < csv->names.count || !blank_from(&row->cells, csv->names.count))
        return FAIL(problem, "%zu cells, but the first line names %zu columns", row->cells.count,
                    csv->names.count);
    *APPEND(csv->rows, csv->count) = *row;
    row->cells = (struct strings){0};
    return 0;
}

static bool is_torn(const struct csv *csv, enum csv_ending ending, enum row_end end,
                    const struct csv_row *row)
{
    if (end == ROW_ENDED || ending == CSV_WHOLE)
        return false;
    return ending == CSV_MAY_BE_TORN || csv->torn || end == ROW_IN_OPEN_QUOTE ||
           row->cells.count < csv->names.count;
}

/* Returns 1, and stays where it was, when the row may go on in the next block of the file. */
static int read_row(struct scanner *scanner, enum csv_ending ending, struct csv *csv,
                    struct problem *problem)
{
    struct csv_row row = {.line = scanner->line};
    struct scanner start = *scanner;
    enum row_end end = scan_row(scanner, &row.cells);
    int result = 0;
    if (scanner->more_to_come && scanner->at == scanner->end) {
        *scanner = start;
        result = 1;
    } else if (is_torn(csv, ending, end, &row)) {
        csv->torn = true;
        csv->whole_length -= (size_t)(scanner->end - start.at);
    } else if (end == ROW_IN_OPEN_QUOTE) {
        result = FAIL(problem, "a quote is never closed");
    } else {
        result = take_row(csv, &row, problem);
    }
    if (result < 0)
        problem_prefix(problem, "%s:%d: ", csv->origin, row.line);
    strings_free(&row.cells);
    return result;
}

/* Points the scanner at the file's next bytes. Its line is 0 before the first ones. */
static int enter_block(struct scanner *scanner, const char *bytes, size_t length,
                       enum csv_ending ending, struct csv *csv, struct problem *problem)
{
    /* A machine that loses power may leave zeros where the last rows were to go. */
    size_t filled = length;
    while (ending != CSV_WHOLE && filled && !bytes[filled - 1])
        filled--;
    if (memchr(bytes, '\0', filled))
        return FAIL(problem, "%s: is UTF-16 or not text: save it as CSV in UTF-8", csv->origin);
    scanner->at = bytes;
    scanner->end = bytes + filled;
    csv->torn = filled < length;
    csv->whole_length = filled;
    if (!scanner->line) {
        scanner->line = 1;
        skip(scanner, "\xEF\xBB\xBF");
        find_delimiter(scanner);
        csv->delimiter = scanner->delimiter;
    }
    return 0;
}

int csv_parse(const char *origin, const char *bytes, size_t length, enum csv_ending ending,
              struct csv *csv, struct problem *problem)
{
    *csv = (struct csv){.origin = xstrdup(origin)};
    struct scanner scanner = {.delimiter = ','};
    int result = enter_block(&scanner, bytes, length, ending, csv, problem);
    while (!result && scanner.at < scanner.end)
        result = read_row(&scanner, ending, csv, problem);
    if (result)
        csv_free(csv);
    return result;
}

/* Keeps the `unused` bytes at the end of the block, and adds at least as many again, so that a row
 * longer than a block is not scanned over and over. */
static int read_block(FILE *file, const char *path, struct text *block, size_t unused,
                      struct problem *problem)
{
    if (unused > GIB)
        return FAIL(problem, "%s has a row of more than 1 GiB: is a quote never closed?", path);
    if (block->data)
        memmove(block->data, block->data + block->length - unused, unused);
    block->length = unused;
    char bytes[64 * KIB];
    do
        text_add_bytes(block, bytes, fread(bytes, 1, sizeof bytes, file));
    while (block->length < 2 * unused && !feof(file) && !ferror(file));
    return ferror(file) ? FAIL(problem, "cannot read %s: %s", path, strerror(errno)) : 0;
}

static int visit_rows(struct scanner *scanner, enum csv_ending ending, struct csv *csv,
                      csv_visitor *visit, void *context, struct problem *problem)
{
    int result = 0;
    while (!result && scanner->at < scanner->end) {
        result = read_row(scanner, ending, csv, problem);
        if (csv->count) {
            result = visit(csv, context, problem);
            strings_free(&csv->rows[--csv->count].cells);
        }
    }
    return result < 0 ? -1 : 0;
}

int csv_scan(const char *path, enum csv_ending ending, struct csv *csv, csv_visitor *visit,
             void *context, struct problem *problem)
{
    *csv = (struct csv){.origin = xstrdup(path)};
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(problem, "cannot read %s: %s", path, strerror(errno));
    struct scanner scanner = {.delimiter = ',', .more_to_come = true};
    struct text block = {0};
    bool failed = false;
    while (!failed && scanner.more_to_come) {
        size_t unused = scanner.at ? (size_t)(block.data + block.length - scanner.at) : 0;
        failed = read_block(file, path, &block, unused, problem);
        scanner.more_to_come = !feof(file);
        failed = failed || enter_block(&scanner, block.data, block.length, ending, csv, problem) ||
                 visit_rows(&scanner, ending, csv, visit, context, problem);
    }
    text_free(&block);
    fclose(file);
    return failed ? -1 : 0;
}

int csv_read(const char *path, enum csv_ending ending, struct csv *csv, struct problem *problem)
{
    struct text contents = {0};
    *csv = (struct csv){0};
    int result = read_file(path, GIB, &contents, problem);
    if (!result)
        result = csv_parse(path, text_string(&contents), contents.length, ending, csv, problem);
    text_free(&contents);
    return result;
}

void csv_free(struct csv *csv)
{
    for (size_t i = 0; i < csv->count; i++)
        strings_free(&csv->rows[i].cells);
    free(csv->rows);
    free(csv->origin);
    strings_free(&csv->names);
    map_free(&csv->columns);
    *csv = (struct csv){0};
}

bool csv_has(const struct csv *csv, const char *column)
{
    size_t index;
    return map_find(&csv->columns, column, &index);
}

int csv_require(const struct csv *csv, const char *const *columns, struct problem *problem)
{
    for (; *columns; columns++)
        if (!csv_has(csv, *columns))
            return FAIL(problem,
                        "%s:1: no column is named '%s'. The first line must hold the names",
                        csv->origin, *columns);
    return 0;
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
