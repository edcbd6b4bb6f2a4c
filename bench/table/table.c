#include "bench/table/table.h"

#include "kernels/base/memory.h"

#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { GAP = 2 };

/* The process stays in the C locale, for the sake of numbers. Without C.UTF-8 this is null, which
 * uselocale ignores, and only ASCII is printed. */
static locale_t utf8_locale(void)
{
    static locale_t locale;
    if (!locale)
        locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return locale;
}

size_t character_length(const char *string, int *width)
{
    locale_t before = uselocale(utf8_locale());
    wchar_t character = 0;
    size_t left = strnlen(string, MB_LEN_MAX);
    size_t length = mbrtowc(&character, string, left, &(mbstate_t){0});
    if (width)
        *width = length <= left ? wcwidth(character) : -1;
    uselocale(before);
    return length <= left ? length : 0;
}

size_t text_add_printable(struct text *text, const char *string)
{
    size_t total = 0;
    for (size_t length; *string; string += length ? length : 1) {
        int width;
        length = character_length(string, &width);
        if (width < 0)
            text_add(text, strchr("\t\r\n", *string) ? " " : "?");
        else
            text_add_bytes(text, string, length);
        total += width < 0 ? 1 : (size_t)width;
    }
    return total;
}

void table_add_column(struct table *table, const char *title, enum table_alignment alignment)
{
    *APPEND(table->alignments, table->column_count) = alignment;
    table_add(table, title);
}

void table_add(struct table *table, const char *text)
{
    strings_add(&table->cells, text);
}

void table_printf(struct table *table, const char *format, ...)
{
    struct text cell = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&cell, format, arguments);
    va_end(arguments);
    table_add(table, text_string(&cell));
    text_free(&cell);
}

void print_line(FILE *out, const char *format, ...)
{
    struct text raw = {0}, line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&raw, format, arguments);
    va_end(arguments);
    text_add_printable(&line, text_string(&raw));
    fprintf(out, "%s\n", text_string(&line));
    text_free(&line);
    text_free(&raw);
}

static size_t screen_width(const char *string)
{
    struct text scratch = {0};
    size_t width = text_add_printable(&scratch, string);
    text_free(&scratch);
    return width;
}

/* 0 for a column with nothing under its title. */
static size_t column_width(const struct table *table, size_t column)
{
    size_t widest = 0;
    for (size_t i = column + table->column_count; i < table->cells.count;
         i += table->column_count) {
        size_t width = screen_width(table->cells.items[i]);
        widest = width > widest ? width : widest;
    }
    size_t title = screen_width(table->cells.items[column]);
    return widest && title > widest ? title : widest;
}

static void print_row(const struct table *table, size_t first, const size_t *widths, FILE *out)
{
    struct text line = {0};
    for (size_t i = 0; i < table->column_count && first + i < table->cells.count; i++) {
        if (!widths[i])
            continue;
        const char *cell = table->cells.items[first + i];
        int padding = (int)(widths[i] - screen_width(cell));
        int before = table->alignments[i] == TABLE_RIGHT ? padding : 0;
        text_printf(&line, "%*s", before, "");
        text_add_printable(&line, cell);
        text_printf(&line, "%*s", padding - before + GAP, "");
    }
    while (line.length && line.data[line.length - 1] == ' ')
        line.data[--line.length] = '\0';
    fprintf(out, "%s\n", text_string(&line));
    text_free(&line);
}

void table_print(const struct table *table, FILE *out)
{
    if (!table->column_count || table->cells.count == table->column_count)
        return;
    size_t *widths = xcalloc(table->column_count, sizeof *widths);
    for (size_t i = 0; i < table->column_count; i++)
        widths[i] = column_width(table, i);
    for (size_t first = 0; first < table->cells.count; first += table->column_count)
        print_row(table, first, widths, out);
    free(widths);
}

void table_free(struct table *table)
{
    free(table->alignments);
    strings_free(&table->cells);
    *table = (struct table){0};
}
