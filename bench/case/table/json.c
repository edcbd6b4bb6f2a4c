#include "bench/case/table/json.h"

#include "bench/case/table/csv.h"
#include "bench/case/table/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void add_string(struct text *json, const char *string)
{
    text_add(json, "\"");
    for (size_t length; *string; string += length ? length : 1) {
        unsigned char byte = (unsigned char)*string;
        length = byte < 0x80 ? 1 : character_length(string, NULL);
        if (!length || byte < ' ')
            text_printf(json, "\\u%04x", length ? byte : 0xdc00U + byte);
        else if (byte == '"' || byte == '\\')
            text_printf(json, "\\%c", byte);
        else
            text_add_bytes(json, string, length);
    }
    text_add(json, "\"");
}

static void start_value(struct text *json, const char *key)
{
    if (json->length && !strchr("[{", json->data[json->length - 1]))
        text_add(json, ",");
    if (key) {
        add_string(json, key);
        text_add(json, ":");
    }
}

void json_open(struct text *json, const char *key, const char *bracket)
{
    start_value(json, key);
    text_add(json, bracket);
}

void json_close(struct text *json, const char *bracket)
{
    text_add(json, bracket);
}

void json_text(struct text *json, const char *key, const char *value)
{
    start_value(json, key);
    if (value)
        add_string(json, value);
    else
        text_add(json, "null");
}

void json_number(struct text *json, const char *key, double value)
{
    start_value(json, key);
    if (isfinite(value))
        add_finite_number(json, value);
    else
        text_add(json, "null");
}

void json_integer(struct text *json, const char *key, int64_t value)
{
    start_value(json, key);
    text_printf(json, "%" PRId64, value);
}

void json_flag(struct text *json, const char *key, bool value)
{
    start_value(json, key);
    text_add(json, value ? "true" : "false");
}

void json_strings(struct text *json, const char *key, const struct strings *values)
{
    json_open(json, key, "[");
    for (size_t i = 0; i < values->count; i++)
        json_text(json, NULL, values->items[i]);
    json_close(json, "]");
}

/* The first row of a CSV file also writes the header. */
static struct text *row_for(struct export *export, const char *column)
{
    if (!export->json && !export->row_count)
        csv_add_text(export->out, column);
    return &export->row;
}

void export_text(struct export *export, const char *column, const char *value)
{
    if (export->json)
        json_text(&export->row, column, value);
    else
        csv_add_text(row_for(export, column), value);
}

void export_number(struct export *export, const char *column, double value)
{
    if (export->json)
        json_number(&export->row, column, value);
    else
        csv_add_number(row_for(export, column), value);
}

void export_integer(struct export *export, const char *column, int64_t value)
{
    if (export->json)
        json_integer(&export->row, column, value);
    else
        csv_add_integer(row_for(export, column), value);
}

void export_end_row(struct export *export)
{
    if (export->json)
        json_open(export->out, NULL, "{");
    else if (!export->row_count)
        csv_end_row(export->out);
    text_add(export->out, text_string(&export->row));
    if (export->json)
        json_close(export->out, "}");
    else
        csv_end_row(export->out);
    text_free(&export->row);
    export->row_count++;
}
