#include "bench/case/table/table.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

enum { GAP = 2, LOG_WIDTH = 120, LEAST_WIDTH = 40, MOST_INDENT = 16, LONG_TEXT = 20 };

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

const char *shell_word(const char *word)
{
    struct text quoted = {0};
    text_add_shell_word(&quoted, word);
    return intern_text(&quoted);
}

void add_comment(struct text *file, const char *comment)
{
    text_add(file, "# ");
    text_add_printable(file, comment);
    text_add(file, "\n");
}

static void add_titled(struct table *table, const char *title, enum table_alignment alignment,
                       const char *text)
{
    if (!table->has_row) {
        *APPEND(table->alignments, table->column_count) = alignment;
        strings_add(&table->cells, title);
        char **place = table->cells.items + table->column_count - 1;
        char *moved = table->cells.items[table->cells.count - 1];
        memmove(place + 1, place, (table->cells.count - table->column_count) * sizeof *place);
        *place = moved;
    }
    strings_add(&table->cells, text);
}

void table_left(struct table *table, const char *title, const char *text)
{
    add_titled(table, title, TABLE_LEFT, text);
}

void table_right(struct table *table, const char *title, const char *text)
{
    add_titled(table, title, TABLE_RIGHT, text);
}

void table_end_row(struct table *table)
{
    table->has_row = true;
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

static size_t output_width(FILE *out)
{
    struct winsize window = {0};
    const char *columns = getenv("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    if (width <= 0)
        width = ioctl(fileno(out), TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
    return width <= 0 ? LOG_WIDTH : width < LEAST_WIDTH ? LEAST_WIDTH : (size_t)width;
}

/* The bytes of printable `text` that go on a line of `room` columns. */
static size_t line_length(const char *text, size_t room)
{
    size_t length = 0, last_space = 0;
    for (size_t used = 0; text[length];) {
        int width;
        size_t bytes = character_length(text + length, &width);
        if (text[length] == ' ')
            last_space = length;
        used += (size_t)width;
        if (used > room)
            return last_space ? last_space : length;
        length += bytes;
    }
    return length;
}

/* The first line goes on after `used` columns, and the others start at `indent`. */
static void wrap(FILE *out, const char *prose, size_t used, size_t indent)
{
    struct text printable = {0};
    text_add_printable(&printable, prose);
    const char *rest = text_string(&printable);
    size_t width = output_width(out);
    for (;; used = indent) {
        rest += strspn(rest, " ");
        size_t length = line_length(rest, width - used);
        fprintf(out, "%.*s\n", (int)length, rest);
        rest += length;
        if (!rest[strspn(rest, " ")])
            break;
        fprintf(out, "%*s", (int)indent, "");
    }
    text_free(&printable);
}

void print_wrapped(FILE *out, const char *format, ...)
{
    struct text prose = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&prose, format, arguments);
    va_end(arguments);
    size_t indent = strspn(text_string(&prose), " ");
    indent = indent < MOST_INDENT ? indent : MOST_INDENT;
    fprintf(out, "%*s", (int)indent, "");
    wrap(out, text_string(&prose), indent, indent + GAP);
    text_free(&prose);
}

void print_labelled(FILE *out, const char *label, size_t indent, const char *prose)
{
    struct text printable = {0};
    size_t used = text_add_printable(&printable, label);
    indent = indent < MOST_INDENT ? indent : MOST_INDENT;
    bool beside = used < indent;
    fprintf(out, "%s%s%*s", text_string(&printable), beside ? "" : "\n",
            (int)(beside ? indent - used : indent), "");
    wrap(out, prose, indent, indent);
    text_free(&printable);
}

void add_sentence(struct text *prose, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_separate(prose, " ");
    text_vprintf(prose, format, arguments);
    va_end(arguments);
}

const char *join_words(struct strings *words, const char *conjunction, size_t most)
{
    struct text list = {0};
    size_t named = words->count > most + 1 ? most : words->count;
    for (size_t i = 0; i < named; i++) {
        if (i && i + 1 == words->count)
            text_printf(&list, " %s ", conjunction);
        else if (i)
            text_add(&list, ", ");
        text_add(&list, words->items[i]);
    }
    if (named < words->count)
        text_printf(&list, " %s %zu more", conjunction, words->count - named);
    strings_free(words);
    return intern_text(&list);
}

const char *join_all(struct strings *words, const char *separator)
{
    struct text list = {0};
    for (size_t i = 0; i < words->count; i++)
        text_printf(&list, "%s%s", i ? separator : "", words->items[i]);
    strings_free(words);
    return intern_text(&list);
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

struct column {
    size_t width;
    bool below; /* goes under the row */
};

static void fit_columns(const struct table *table, struct column *columns, size_t room)
{
    for (;;) {
        size_t total = 0, last = 0, longest = 0, longest_width = LONG_TEXT;
        for (size_t i = 0; i < table->column_count; i++) {
            if (!columns[i].width || columns[i].below)
                continue;
            total += columns[i].width + GAP;
            last = i;
            if (table->alignments[i] == TABLE_LEFT && columns[i].width > longest_width) {
                longest = i;
                longest_width = columns[i].width;
            }
        }
        if (total <= room + GAP)
            return;
        columns[longest_width > LONG_TEXT ? longest : last].below = true;
    }
}

static void print_row(const struct table *table, size_t first, const struct column *columns,
                      FILE *out)
{
    struct text line = {0}, below = {0};
    for (size_t i = 0; i < table->column_count && first + i < table->cells.count; i++) {
        const char *cell = table->cells.items[first + i];
        if (columns[i].below && first && *cell) {
            text_separate(&below, "; ");
            text_printf(&below, "%s: %s", table->cells.items[i], cell);
        }
        if (!columns[i].width || columns[i].below)
            continue;
        int padding = (int)(columns[i].width - screen_width(cell));
        int before = table->alignments[i] == TABLE_RIGHT ? padding : 0;
        text_printf(&line, "%*s", before, "");
        text_add_printable(&line, cell);
        text_printf(&line, "%*s", padding - before + GAP, "");
    }
    while (line.length && line.data[line.length - 1] == ' ')
        line.data[--line.length] = '\0';
    fprintf(out, "%s\n", text_string(&line));
    if (below.length)
        print_wrapped(out, "    %s", below.data);
    text_free(&line);
    text_free(&below);
}

void table_print(const struct table *table, FILE *out)
{
    if (!table->column_count)
        return;
    struct column *columns = xcalloc(table->column_count, sizeof *columns);
    for (size_t i = 0; i < table->column_count; i++)
        columns[i].width = column_width(table, i);
    fit_columns(table, columns, output_width(out));
    for (size_t first = 0; first < table->cells.count; first += table->column_count)
        print_row(table, first, columns, out);
    free(columns);
}

void table_free(struct table *table)
{
    free(table->alignments);
    strings_free(&table->cells);
    *table = (struct table){0};
}
