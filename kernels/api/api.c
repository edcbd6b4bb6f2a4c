#include "kernels/api/api.h"

#include "base/checked.h"
#include "kernels/array/generator.h"
#include "kernels/kernel.h"

#include <inttypes.h>
#include <stdio.h>

static const char *lacking_feature(const struct spec *spec)
{
    unsigned flags = spec->api->flags;
    bool independent_write =
        spec->access == ACCESS_INDEPENDENT && (spec->kernel->flags & KERNEL_WRITES);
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
    if (spec->dtype == DTYPE_COMPLEX128 && !(flags & API_COMPOUND))
        return "has no compound type for complex128";
    if (spec->quantize.method && !(flags & API_QUANTIZE))
        return "has no quantization";
    return NULL;
}

int api_check(const struct spec *spec, struct problem *problem)
{
    const char *lack = lacking_feature(spec);
    if (lack)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%s %s", spec->api->name, lack);
    if (spec->api->flags & API_HDF5 && filter_declines_noise(&spec->filter) &&
        spec->pattern.generator == &generator_random && !spec->quantize.method)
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
