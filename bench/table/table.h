/* An aligned table for people. */
#ifndef BENCH_TABLE_TABLE_H
#define BENCH_TABLE_TABLE_H

#include "kernels/base/text.h"

#include <stdio.h>

enum table_alignment { TABLE_LEFT, TABLE_RIGHT };

/* Starts zeroed. Name every column, then add the cells row by row. */
struct table {
    enum table_alignment *alignments;
    size_t column_count;
    struct strings cells; /* the titles first */
};

void table_add_column(struct table *table, const char *title, enum table_alignment alignment);
void table_add(struct table *table, const char *text);
void table_printf(struct table *table, const char *format, ...) PRINTF_LIKE(2);
/* Leaves out the columns whose cells are all empty. */
void table_print(const struct table *table, FILE *out);
void table_free(struct table *table);

/* The bytes of the UTF-8 character that starts `string`, or 0 if none does. `width` may be NULL;
 * it gets the character's columns on a screen, or -1 if it cannot be printed. */
size_t character_length(const char *string, int *width);
/* Adds `string` with a space for each tab or line end, and ? for other control characters and for
 * bytes that are not UTF-8, so that it cannot steer a terminal. Returns its width on the screen. */
size_t text_add_printable(struct text *text, const char *string);
/* Prints one line of such text. */
void print_line(FILE *out, const char *format, ...) PRINTF_LIKE(2);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
