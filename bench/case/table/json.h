/* Output for programs: JSON, and tables that are written as either CSV or JSON. */
#ifndef BENCH_CASE_TABLE_JSON_H
#define BENCH_CASE_TABLE_JSON_H

#include "kernels/base/text.h"

#include <stdint.h>

/* Each of these adds one value to `json`, with the comma that it needs. `key` is NULL for the
 * outermost value and inside a list. */

/* `bracket` is "{" or "[". */
void json_open(struct text *json, const char *key, const char *bracket);
void json_close(struct text *json, const char *bracket);
/* NULL is null. A byte that is not UTF-8 becomes \udcXX, which Python reads back as that byte. */
void json_text(struct text *json, const char *key, const char *value);
/* Nine significant digits. NAN and the infinities are null. */
void json_number(struct text *json, const char *key, double value);
void json_integer(struct text *json, const char *key, int64_t value);
void json_flag(struct text *json, const char *key, bool value);
void json_strings(struct text *json, const char *key, const struct strings *values);

/* Rows whose cells are named as they are added, so that both formats have the same columns. Set
 * `out` and `json`. As CSV, `out` starts empty; as JSON, each row is an object in its open list. */
struct export
{
    struct text *out;
    bool json;
    struct text row;
    size_t row_count;
};

void export_text(struct export *export, const char *column, const char *value);
void export_number(struct export *export, const char *column, double value);
void export_integer(struct export *export, const char *column, int64_t value);
void export_end_row(struct export *export);

#endif
