#include "bench/tools/import/lines.h"

#include "bench/case/yaml/document.h"
#include "kernels/base/memory.h"
#include "kernels/codec/filter.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { COMMENT_COLUMN = 28, LONGEST_ARRAY_NAME = 200 };

void add_entry(struct text *yaml, const char *indent, const char *key, const char *value,
               const char *comment)
{
    struct node *entry = node_new(NODE_MAP);
    node_put(entry, key, node_scalar(value));
    struct text line = {0};
    text_add(&line, indent);
    document_write(entry, &line);
    int length = (int)strcspn(text_string(&line), "\n");
    text_printf(yaml, "%-*.*s%s%s\n", comment ? COMMENT_COLUMN : 0, length, text_string(&line),
                comment ? "  # " : "", comment ? comment : "");
    text_free(&line);
    node_free(entry);
}

void add_parameter(struct text *yaml, const char *key, const char *value, const char *comment)
{
    add_entry(yaml, "    ", key, value, comment);
}

const char *format_name(const struct variable_info *info)
{
    if (info->format == FORMAT_CLASSIC)
        return "a classic netCDF";
    return info->made_by_netcdf ? "a netCDF-4" : "an HDF5";
}

void add_departures(struct text *yaml, const struct variable_info *info)
{
    if (*info->unmirrored)
        text_printf(yaml, "    # Not mirrored: %s.\n", info->unmirrored);
    if (info->made_by_netcdf && info->netcdf_shape.dims &&
        !shape_equal(&info->netcdf_shape, &info->shape))
        text_printf(yaml, "    # netCDF reports %s: it adds fill values beyond the stored %s.\n",
                    shape_format(&info->netcdf_shape).text, shape_format(&info->shape).text);
}

struct shape without_first_axis(const struct shape *shape)
{
    struct shape rest = {.dims = shape->dims - 1};
    memcpy(rest.size, shape->size + 1, (size_t)rest.dims * sizeof *rest.size);
    return rest.dims ? rest : shape_of_ones(1);
}

/* A dataset that can grow may be smaller than its chunk, which is then cut. */
static bool filter_takes_chunk(const struct variable_info *info)
{
    struct shape chunk = shape_clip(&info->chunk, &info->shape);
    struct problem refusal = {0};
    struct filter filter = {0};
    struct text spelling = {0};
    if (filter_parse(info->filter, &filter, &spelling, &refusal) == 0)
        filter_check(&filter, info->dtype, shape_elements(&chunk) * dtype_bytes(info->dtype), true,
                     &refusal);
    text_free(&spelling);
    return refusal.status != STATUS_IMPOSSIBLE;
}

void add_filter_and_shuffle(struct text *yaml, const struct variable_info *info)
{
    static const char *const shuffles[] = {"none", "byte", "bit"};
    if (!filter_takes_chunk(info)) {
        add_entry(yaml, "    # ", "Not mirrored",
                  intern_format("%s, which cannot take this chunk", info->filter), NULL);
        return;
    }
    add_parameter(yaml, "filter", info->filter,
                  starts_with(info->filter, "plugin")
                      ? "the values as stored: the plugin may want others"
                      : NULL);
    add_parameter(yaml, "shuffle", shuffles[info->shuffle], NULL);
}

void make_utf8(char *text)
{
    while (*(text += utf8_span(text)))
        *text = '_';
}

const char *array_name(const char *given, bool joined, struct map *taken)
{
    char *name = xformat("%.*s", LONGEST_ARRAY_NAME, given);
    make_utf8(name);
    for (char *next = name; *next; next++)
        if (isascii(*next) && !isalnum(*next) && (next == name || !strchr("-.+@", *next)))
            *next = '_';
    /* The variables of a joined array are NAME_0, NAME_1 and so on. */
    const char *last = strrchr(name, '_');
    bool numbered = last && last[1] && !last[1 + strspn(last + 1, "0123456789")];
    bool reserved = equal(name, "record") || equal(name, "complex") || equal(name, "complex64") ||
                    (numbered && (joined || starts_with(name, "dim_"))) || equal(name, "dim");
    const char *unique = intern_format("%s%s", name, reserved ? "_" : "");
    for (size_t before = taken->count; map_add(taken, unique, before) != before;)
        unique = intern_format("%s-%zu", unique, before);
    free(name);
    return unique;
}
