/* Tables and prose for people. They fit the terminal, or $COLUMNS, or else 120 columns. */
#ifndef BENCH_CASE_TABLE_TABLE_H
#define BENCH_CASE_TABLE_TABLE_H

#include "kernels/base/text.h"

#include <stdio.h>

enum table_alignment { TABLE_LEFT, TABLE_RIGHT };

/* Starts zeroed. Give each cell with its title, and end each row. */
struct table {
    enum table_alignment *alignments;
    size_t column_count;
    struct strings cells; /* the titles first */
    bool has_row;
};

void table_left(struct table *table, const char *title, const char *text);
void table_right(struct table *table, const char *title, const char *text);
void table_end_row(struct table *table);
/* Leaves out the columns whose cells are all empty. Columns that do not fit go under each row, as
 * "title: cell": first those of long text, then those furthest right. */
void table_print(const struct table *table, FILE *out);
void table_free(struct table *table);

/* The bytes of the UTF-8 character that starts `string`, or 0 if none does. `width` may be NULL;
 * it gets the character's columns on a screen, or -1 if it cannot be printed. */
size_t character_length(const char *string, int *width);
/* Adds `string` with a space for each tab or line end, and ? for other control characters and for
 * bytes that are not UTF-8, so that it cannot steer a terminal. Returns its width on the screen. */
size_t text_add_printable(struct text *text, const char *string);
/* Prints such text as one line, however long: for a command or a path that users will copy. */
void print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);
/* The same for prose, broken at spaces. Later lines are indented two columns more than the first.
 */
void print_wrapped(FILE *out, const char *format, ...) PRINTF_LIKE(2);
/* Prose in a column of its own, which starts at `indent`, with `label` to its left. */
void print_labelled(FILE *out, const char *label, size_t indent, const char *prose);

/* Quoted, so that a shell reads it back as one word. Interned. */
const char *shell_word(const char *word);
/* Adds a line of comment to a script or a config. Users' text cannot end it. */
void add_comment(struct text *file, const char *comment);

/* Adds a sentence to a paragraph. */
void add_sentence(struct text *prose, const char *format, ...) PRINTF_LIKE(2);
/* "a, b and c", or "a, b and 3 more" with `most` of 2. Interned; it frees `words`. */
const char *join_words(struct strings *words, const char *conjunction, size_t most);
/* The same with a separator between all. */
const char *join_all(struct strings *words, const char *separator);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
