#include "bench/tools/import/import.h"

#include "bench/case/config/paths.h"
#include "bench/case/yaml/document.h"
#include "bench/tools/import/lines.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_NAME = 48 };

/* The name becomes part of a folder's. */
static void add_name(struct text *yaml, const char *path)
{
    const char *file = strrchr(path, '/') + 1, *dot = strrchr(file, '.');
    char *name =
        xformat("%.*s", (int)size_min(dot ? dot - file : LONGEST_NAME, LONGEST_NAME), file);
    for (char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && *next != '-')
            *next = '_';
    add_entry(yaml, "", "name", isalnum((unsigned char)*name) ? name : "imported", NULL);
    free(name);
}

static const char *api_name(const struct variable_info *info)
{
    if (info->format == FORMAT_CLASSIC)
        return "pnetcdf";
    return info->format == FORMAT_NETCDF4 && info->made_by_netcdf ? "netcdf" : "hdf5";
}

static void add_heading(struct text *yaml, const char *path, const struct variable_info *info)
{
    text_printf(yaml,
                "# Writes %s as %s file stores it, with that file's own values.\n"
                "# Save this, and run: bench --config FILE (--dry-run shows the traffic first).\n"
                "# Make any value a list to compare the choices.\n",
                format_bytes((double)variable_bytes(info)).text, format_name(info));
    char passed_over[sizeof info->passed_over];
    make_utf8(memcpy(passed_over, info->passed_over, sizeof passed_over));
    if (*passed_over)
        add_entry(yaml, "# ", "Passed over", passed_over, NULL);
    add_name(yaml, path);
    text_add(yaml, "# targets: {scratch: /path/to/measure}\nmatrix:\n");
}

static void add_array(struct text *yaml, const struct variable_info *info)
{
    add_entry(yaml, "  - ", "kernel", "write", "or [write, read]");
    add_parameter(yaml, "api", api_name(info),
                  info->format == FORMAT_CLASSIC ? "netcdf and hdf5 can also compress" : NULL);
    add_parameter(yaml, "ranks", "max", NULL);
    add_parameter(yaml, "shape", shape_format(&info->shape).text, NULL);
    add_parameter(yaml, "dtype", dtype_names[info->dtype],
                  info->is_unsigned ? "unsigned in the file: the same bits are written" : NULL);
    add_parameter(yaml, "decomp", info->unlimited && info->shape.dims > 1 ? "blocks" : "rows",
                  "the file cannot tell: use your program's");
}

static void add_storage(struct text *yaml, const struct variable_info *info)
{
    if (info->format == FORMAT_CLASSIC)
        return;
    add_parameter(yaml, "layout", info->chunk.dims ? "chunked" : "contiguous", NULL);
    if (!info->chunk.dims)
        return;
    struct shape chunk = shape_clip(&info->chunk, &info->shape);
    const char *note =
        intern_format("%s in the file, cut to the array", shape_format(&info->chunk).text);
    add_parameter(yaml, "chunk", shape_format(&chunk).text,
                  shape_equal(&chunk, &info->chunk) ? NULL : note);
    if (equal(info->filter, "none"))
        add_parameter(yaml, "filter", "none", "try [none, zlib, zstd], then bench compare --ratio");
    else
        add_filter_and_shuffle(yaml, info);
}

static void add_pattern(struct text *yaml, const char *reference, const struct variable_info *info)
{
    const char *sample = intern_format("sample:%s", reference);
    if (variable_has_holes(info))
        text_printf(yaml, "    # About %.0f%% of it has no storage, and reads as fill values.\n",
                    100 * (1 - info->stored_share));
    if (info->missing_filter) {
        text_printf(yaml,
                    "    # With filter %u on HDF5_PLUGIN_PATH, the real values can be used:\n",
                    info->missing_filter);
        add_entry(yaml, "    # ", "pattern", sample, NULL);
    }
    add_parameter(yaml, "pattern", info->missing_filter ? "smooth" : sample, NULL);
}

static void offer_records(struct text *yaml, const struct variable_info *info)
{
    struct shape record = without_first_axis(&info->shape);
    text_printf(yaml,
                "    # The first dimension is unlimited. To append along it, use instead:\n"
                "    # records: %" PRId64 "\n    # shape: %s\n",
                info->shape.size[0], shape_format(&record).text);
    if (info->chunk.dims) {
        struct shape clipped = shape_clip(&info->chunk, &info->shape);
        struct shape chunk = without_first_axis(&clipped);
        text_printf(yaml, "    # chunk: %s\n", shape_format(&chunk).text);
        if (clipped.size[0] > 1)
            text_printf(yaml, "    # A chunk then holds one record, not %" PRId64 ".\n",
                        clipped.size[0]);
    }
    text_add(yaml,
             "    # Record r is then the first one moved by r rows, not the file's record r.\n");
}

static void offer_source(struct text *yaml, const char *reference, const struct variable_info *info)
{
    text_add(yaml, "  # To time reads of the file itself, which is only opened read-only, add:\n");
    add_entry(yaml, "  # - ", "kernel", "read", NULL);
    add_entry(yaml, "  #   ", "api", api_name(info), NULL);
    add_entry(yaml, "  #   ", "source", reference, NULL);
    if (info->chunk.dims && info->stored_share > 0 && info->stored_share < 1)
        add_entry(yaml, "  #   ", "access", "independent",
                  "HDF5 1.10 fails to read missing chunks collectively");
}

static int import(const char *given, const char *variable, struct text *yaml,
                  struct problem *problem)
{
    struct variable_info info;
    char path[PATH_MAX];
    if (datafile_describe(given, variable, &info, problem))
        return -1;
    if (!realpath(given, path))
        return FAIL(problem, "%s: %s", given, strerror(errno));
    const char *reference = intern_format("%s:%s", path_escaped(path), info.name);
    if (reference[utf8_span(reference)])
        return FAIL(problem, "the file's or the variable's name is not UTF-8, as YAML needs");
    add_heading(yaml, path, &info);
    add_array(yaml, &info);
    add_storage(yaml, &info);
    add_departures(yaml, &info);
    add_pattern(yaml, reference, &info);
    if (info.unlimited)
        offer_records(yaml, &info);
    offer_source(yaml, reference, &info);
    return 0;
}

/* A file that has the whole name wins: names such as WRF's have colons. */
int import_config(const char *operand, const char *named, struct text *yaml,
                  struct problem *problem)
{
    char *path, *variable;
    if (named || access(operand, F_OK) == 0 ||
        datafile_split(operand, &path, &variable, &(struct problem){0}))
        return import(operand, named, yaml, problem);
    int result = access(path, F_OK) == 0 ? import(path, variable, yaml, problem)
                                         : import(operand, NULL, yaml, problem);
    free(path);
    free(variable);
    return result;
}
