#include "kernels/api/spec.h"

#include "kernels/base/checked.h"

#include <stdlib.h>

int spec_geometry(const struct spec *spec, struct shape *shape, struct shape *grid,
                  struct problem *problem)
{
    if (!spec->shape.dims)
        return FAIL(problem, "the case has no single shape");
    if (decomp_grid(&spec->decomp, spec->shape.dims, spec->ranks, grid, problem))
        return -1;
    *shape = spec->shape;
    for (int axis = 0; spec->scaling == SCALING_WEAK && axis < shape->dims; axis++)
        shape->size[axis] = size_mul(shape->size[axis], grid->size[axis]);
    return 0;
}

int64_t spec_array_count(const struct spec *spec)
{
    return spec->arrays ? spec->array_count : 1;
}

const struct spec *spec_array(const struct spec *spec, int64_t index)
{
    return spec->arrays ? &spec->arrays[index] : spec;
}

enum dtype spec_memory_dtype(const struct spec *spec)
{
    return spec->memory_dtype.given ? spec->memory_dtype.dtype : spec->dtype;
}

bool spec_has_runs(const struct spec *spec)
{
    return decomp_has_runs(&spec->decomp) || spec->stride.dims;
}

bool spec_sets_striping(const struct spec *spec)
{
    return spec->stripe_count || spec->stripe_size || spec->setstripe;
}

int64_t spec_variables(const struct spec *spec)
{
    return size_mul(size_max(spec->variables, 1), size_max(spec->groups, 1));
}

int64_t spec_copies(const struct spec *spec)
{
    return size_max(spec->records, 1);
}

int spec_describe(const char *reference, struct variable_info *info, struct problem *problem)
{
    char *path, *variable;
    if (datafile_split(reference, &path, &variable, problem))
        return -1;
    int result = datafile_describe(path, variable, info, problem);
    free(path);
    free(variable);
    return result;
}
