/* Every variable of a file, as a workload. */
#include "bench/case/config/paths.h"
#include "bench/case/params/params.h"
#include "bench/case/yaml/document.h"
#include "bench/tools/import/import.h"
#include "bench/tools/import/lines.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Every rank holds every sample, and each is looked up on its own. */
enum { MOST_SAMPLES = 32, SAMPLES_MIB = 512 };
enum { MOST_ARRAYS = 10000, MOST_ELEMENTS_ON_ROOT = 64 };

struct imported {
    const struct variable_info *info;
    int64_t variables; /* that it stands for; 0 when an earlier array stands for it */
    bool sampled;
};

/* A record is a chunk of its own, so a variable whose chunks hold several is written whole. */
static int64_t records_of(const struct variable_info *info)
{
    int64_t records = size_max(info->shape.size[0], 1);
    return info->unlimited && (info->chunk.size[0] <= 1 || records == 1) ? records : 0;
}

static struct shape shape_of(const struct variable_info *info, const struct shape *whole)
{
    return records_of(info) ? without_first_axis(whole) : *whole;
}

/* `blocks` would give ranks to an axis of length 1 too. */
static void add_grid(struct text *yaml, const struct shape *shape)
{
    struct text grid = {0};
    for (int axis = 0; axis < shape->dims; axis++)
        text_printf(&grid, "%s%s", axis ? "x" : "", shape->size[axis] == 1 ? "1" : "*");
    if (strchr(text_string(&grid), '1'))
        add_parameter(yaml, "decomp", grid.data, NULL);
    text_free(&grid);
}

static void add_layout(struct text *yaml, const struct variable_info *info)
{
    struct shape shape = shape_of(info, &info->shape);
    add_parameter(yaml, "shape", shape_format(&shape).text, NULL);
    add_parameter(yaml, "dtype", dtype_names[info->dtype],
                  info->is_text ? "text in the file" : NULL);
    if (records_of(info))
        text_printf(yaml, "    records: %" PRId64 "%s\n", records_of(info),
                    info->shape.size[0] ? "" : "  # the file has none yet");
    if (info->is_text || shape_elements(&shape) <= MOST_ELEMENTS_ON_ROOT)
        add_parameter(yaml, "decomp", "root", NULL);
    else
        add_grid(yaml, &shape);
    int64_t attributes = size_min(info->attributes, params[PARAM_ATTRIBUTES].most);
    if (attributes)
        text_printf(yaml, "    attributes: %" PRId64 "\n", attributes);
    if (attributes < info->attributes)
        add_entry(yaml, "    # ", "Not mirrored", "its further attributes", NULL);
    if (info->chunk.dims) {
        struct shape chunk = shape_of(info, &info->chunk);
        chunk = shape_clip(&chunk, &shape);
        add_parameter(yaml, "chunk", shape_format(&chunk).text, NULL);
    }
    if (!equal(info->filter, "none"))
        add_filter_and_shuffle(yaml, info);
    add_departures(yaml, info);
}

static void join_alike(struct imported *arrays, size_t count)
{
    struct map firsts = {0};
    for (size_t i = 0; i < count; i++) {
        struct text layout = {0};
        add_layout(&layout, arrays[i].info);
        arrays[i].variables = 0;
        arrays[map_add(&firsts, text_string(&layout), i)].variables++;
        text_free(&layout);
    }
    map_free(&firsts);
}

/* Values matter only to a filter, and most in the largest variables. */
static void choose_samples(struct imported *arrays, size_t count)
{
    int64_t room = SAMPLES_MIB * MIB;
    for (int chosen = 0; chosen < MOST_SAMPLES; chosen++) {
        struct imported *best = NULL;
        for (struct imported *array = arrays; array < arrays + count; array++) {
            const struct variable_info *info = array->info;
            bool usable = !info->missing_filter && !info->is_text && variable_bytes(info) &&
                          !variable_has_holes(info) && !strchr(info->name, ':') &&
                          !info->name[utf8_span(info->name)];
            if (usable && array->variables && !array->sampled && !equal(info->filter, "none") &&
                (!best || variable_bytes(info) > variable_bytes(best->info)))
                best = array;
        }
        if (!best || room <= 0)
            return;
        best->sampled = true;
        room -= variable_bytes(best->info);
    }
}

static void add_arrays(struct text *yaml, const char *path, const struct file_survey *survey)
{
    struct imported *arrays = xcalloc(survey->count, sizeof *arrays);
    for (size_t i = 0; i < survey->count; i++)
        arrays[i] = (struct imported){.info = &survey->variables[i], .variables = 1};
    bool joined = survey->count > MOST_ARRAYS;
    if (joined)
        join_alike(arrays, survey->count);
    if (!path[utf8_span(path)])
        choose_samples(arrays, survey->count);
    struct map taken = {0};
    for (const struct imported *array = arrays; array < arrays + survey->count; array++) {
        if (!array->variables)
            continue;
        add_entry(yaml, "  - ", "name", array_name(array->info->name, joined, &taken), NULL);
        if (array->variables > 1)
            text_printf(yaml, "    variables: %" PRId64 "\n", array->variables);
        add_layout(yaml, array->info);
        if (variable_has_holes(array->info))
            text_printf(yaml,
                        "    # About %.0f%% of it has no storage, so its values are made up.\n",
                        100 * (1 - array->info->stored_share));
        if (array->sampled)
            add_parameter(yaml, "pattern",
                          intern_format("sample:%s:%s", path_escaped(path), array->info->name),
                          NULL);
    }
    map_free(&taken);
    free(arrays);
}

static void add_workload_heading(struct text *yaml, const struct file_survey *survey)
{
    const struct variable_info *first = survey->variables;
    double bytes = 0;
    bool all_netcdf = true;
    for (size_t i = 0; i < survey->count; i++) {
        bytes += (double)variable_bytes(&survey->variables[i]);
        all_netcdf &= survey->variables[i].made_by_netcdf;
    }
    text_printf(
        yaml,
        "# A workload: the %zu variables of %s file, which hold %s.\n"
        "# Save this, and run: bench --set workload=FILE (or name it in a config's matrix).\n",
        survey->count, format_name(first), format_bytes(bytes).text);
    for (size_t i = 0; i < survey->left_out.count; i++)
        add_entry(yaml, "# ", "Not mirrored", survey->left_out.items[i], NULL);
    add_entry(yaml, "", "api",
              first->format == FORMAT_CLASSIC ? "pnetcdf"
              : all_netcdf                    ? "netcdf"
                                              : "hdf5",
              NULL);
    add_entry(yaml, "", "decomp", "blocks", "the file cannot tell: use your program's");
    add_entry(yaml, "", "pattern", "smooth", "made up, except where an array names a sample");
    text_add(yaml, "arrays:\n");
}

int import_workload(const char *file, struct text *yaml, struct problem *problem)
{
    struct file_survey survey;
    char path[PATH_MAX];
    if (datafile_survey(file, &survey, problem))
        return -1;
    for (size_t i = 0; i < survey.left_out.count; i++)
        make_utf8(survey.left_out.items[i]);
    int result = 0;
    if (!realpath(file, path)) {
        result = FAIL(problem, "%s: %s", file, strerror(errno));
    } else if (!survey.count && survey.left_out.count) {
        result = FAIL(problem, "%s: no usable variable; %s", file, survey.left_out.items[0]);
    } else if (!survey.count) {
        result = FAIL(problem, "%s: the file has no variables", file);
    } else {
        add_workload_heading(yaml, &survey);
        add_arrays(yaml, path, &survey);
    }
    strings_free(&survey.left_out);
    return result;
}
