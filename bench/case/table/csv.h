/* CSV: written as in RFC 4180, with lines that end in LF, and read as spreadsheets save it too. */
#ifndef BENCH_CASE_TABLE_CSV_H
#define BENCH_CASE_TABLE_CSV_H

#include "kernels/base/map.h"
#include "kernels/base/text.h"

#include <stdint.h>

/* Nine significant digits, or all of a whole number, such as a count of bytes. */
void add_finite_number(struct text *out, double value);

/* Writing: add each cell of a row, then end the row. */

/* Text that a spreadsheet would take for a formula gets a leading '. NULL is an empty cell. */
void csv_add_text(struct text *out, const char *text);
/* NAN and the infinities are empty cells. */
void csv_add_number(struct text *out, double value);
void csv_add_integer(struct text *out, int64_t value);
void csv_end_row(struct text *out);

/* Reading. Messages start with "file:line: ". */

/* What to make of a last line without a line end. */
enum csv_ending {
    CSV_WHOLE,        /* it counts */
    CSV_MAY_BE_TORN,  /* it is left out, since the file grows row by row */
    CSV_MAY_END_SHORT /* it counts if it has every cell, as a spreadsheet's has */
};

struct csv_row {
    struct strings cells; /* one for each column, at least */
    int line;
};

struct csv {
    char *origin;
    struct strings names; /* of the columns, in lower case; none in an empty file */
    struct map columns;
    struct csv_row *rows; /* without the header and blank rows */
    size_t count;
    bool torn;
    size_t whole_length; /* bytes before the torn row; else the file's length */
    char delimiter;
    char decimal_mark; /* of the numbers read so far, or 0 */
};

/* Takes a BOM, any line ends, and commas, semicolons or tabs. `csv` needs no freeing on failure. */
int csv_read(const char *path, enum csv_ending ending, struct csv *csv, struct problem *problem);
int csv_parse(const char *origin, const char *bytes, size_t length, enum csv_ending ending,
              struct csv *csv, struct problem *problem);
/* Reads a file of any size in little memory: `visit` finds each row in turn as row 0. Afterwards
 * `csv` has only the columns, and needs freeing even on failure. */
typedef int csv_visitor(struct csv *csv, void *context, struct problem *problem);
int csv_scan(const char *path, enum csv_ending ending, struct csv *csv, csv_visitor *visit,
             void *context, struct problem *problem);
void csv_free(struct csv *csv);

bool csv_has(const struct csv *csv, const char *column);
/* `columns` ends with NULL. */
int csv_require(const struct csv *csv, const char *const *columns, struct problem *problem);

/* To these, a column that the file lacks is a column of empty cells. */

/* Without the formula guard. */
const char *csv_text(const struct csv *csv, size_t row, const char *column);
/* 0.5, 0,5 or 1.2E+10, and NAN for an empty cell. Refuses a file that mixes decimal marks. */
int csv_number(struct csv *csv, size_t row, const char *column, double *value,
               struct problem *problem);
/* A whole number of 0 or more, also as 1,048,576 or 1.2E+10, and 0 for an empty cell. */
int csv_integer(struct csv *csv, size_t row, const char *column, int64_t *value,
                struct problem *problem);
/* true or false in any case, and false for an empty cell. */
int csv_flag(const struct csv *csv, size_t row, const char *column, bool *value,
             struct problem *problem);
/* Puts the cell's place before the cause in `problem`, and returns -1. */
int csv_blame(const struct csv *csv, size_t row, const char *column, struct problem *problem);

#endif
