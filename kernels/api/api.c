#include "kernels/api/api.h"

#include "kernels/base/checked.h"
#include "kernels/base/map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *lacking_feature(const struct spec *spec, bool writing)
{
    unsigned flags = spec->api->flags;
    bool independent_write = spec->access == ACCESS_INDEPENDENT && writing;
    if (spec->filter.codec && !(flags & API_CHUNKS))
        return "has no filters";
    if (spec->layout == LAYOUT_CHUNKED && !(flags & API_CHUNKS))
        return "has no chunked layout";
    if (spec->filter.codec && spec->layout != LAYOUT_CHUNKED)
        return "filters only the chunked layout";
    if (spec->records && (flags & API_HDF5) && spec->layout != LAYOUT_CHUNKED)
        return "appends records only to the chunked layout";
    if (spec->filter.codec && independent_write)
        return "writes filtered data only collectively";
    if (spec->records && (flags & API_COLLECTIVE_RECORDS) && independent_write)
        return "appends records only collectively";
    if (dtype_is_complex(spec->dtype) && !(flags & API_COMPOUND))
        return "has no compound type for complex numbers";
    if (spec->quantize.method && !(flags & API_QUANTIZE))
        return "has no quantization";
    return NULL;
}

int api_check(const struct spec *spec, bool writing, struct problem *problem)
{
    const char *lack = lacking_feature(spec, writing);
    if (lack)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%s %s", spec->api->name, lack);
    if (spec->api->flags & API_HDF5 && filter_declines_noise(&spec->filter) &&
        pattern_is_random(&spec->pattern) && !spec->quantize.method)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "this filter declines chunks that it cannot shrink, as all of pattern: "
                       "random are: use pattern: smooth");
    if (quantize_check(&spec->quantize, spec->dtype, problem))
        return -1;
    if (!spec->api->ops)
        return FAIL_AS(problem, STATUS_SKIPPED, "this build of bench lacks %s", spec->api->name);
    return 0;
}

struct array_name array_name(const struct spec *spec, int64_t array)
{
    int64_t variables = size_max(spec->variables, 1);
    struct array_name name = {.group = spec->groups ? array / variables : -1};
    name.opens_group = array % variables == 0;
    if (spec->groups)
        snprintf(name.group_name, sizeof name.group_name, "g%" PRId64, name.group);
    snprintf(name.name, sizeof name.name, "v%" PRId64, array % variables);
    return name;
}

/* ROMIO and PnetCDF take all before a colon for a file system's name, and models such as WRF put
 * the time of day into theirs. Such a file gets another name, through a descriptor that stays open.
 */
const char *path_for_reading(const struct array_file *file)
{
    static struct map descriptors;
    size_t descriptor;
    if (!file->variable || !strchr(file->path, ':'))
        return file->path;
    if (!map_find(&descriptors, file->path, &descriptor)) {
        int opened = open(file->path, O_RDONLY | O_CLOEXEC);
        if (opened < 0)
            return file->path; /* the library reports it */
        descriptor = map_add(&descriptors, file->path, (size_t)opened);
    }
    char name[48];
    snprintf(name, sizeof name, "/proc/self/fd/%zu", descriptor);
    return intern(name);
}

struct file_extent file_extent(const struct array_file *file, int64_t record_axis,
                               const int64_t *axes)
{
    struct file_extent extent = {0};
    if (file->spec->records)
        extent.size[extent.dims++] = record_axis;
    for (int axis = 0; axis < file->shape.dims; axis++)
        extent.size[extent.dims++] = axes[axis];
    return extent;
}
