#include "kernels/dataset/sample.h"

#include "kernels/base/warning.h"
#include "kernels/datafile/datafile.h"
#include "kernels/model/convert.h"

#include <stdlib.h>

bool samples_each_record(const struct spec *spec)
{
    return spec->name && spec->pattern.sample && spec->records > 1 && spec->stonewall_s == 0;
}

/* The corner of the variable that the array can use. */
static struct shape wanted_window(const struct shape *variable, const struct shape *array)
{
    struct shape window = *variable;
    int extra = variable->dims - array->dims;
    for (int axis = window.dims - 1; axis > extra && axis >= 0; axis--)
        window.size[axis] = size_min(window.size[axis], array->size[axis - extra]);
    int64_t left = array->size[0];
    for (int axis = extra; axis >= 0; axis--) {
        window.size[axis] = size_min(window.size[axis], left);
        left = divide_up(left, window.size[axis]);
    }
    return window;
}

/* Leading axes go first, which keeps rows and planes whole. */
static struct shape cut_window(struct shape window, int64_t limit)
{
    for (int axis = 0; axis < window.dims && shape_elements(&window) > limit; axis++) {
        window.size[axis] = 1;
        window.size[axis] = size_max(1, limit / shape_elements(&window));
    }
    return window;
}

static struct shape with_array_axes(const struct shape *window, int dims)
{
    struct shape shape = shape_of_ones(dims);
    for (int axis = 0; axis < window->dims; axis++)
        shape.size[size_max(0, axis - window->dims + dims)] *= window->size[axis];
    return shape;
}

/* A corner is seldom typical: the first rows of a map are all ice, or all fill value. */
static void warn_of_small_window(struct kernel_context *context, const struct pattern *pattern,
                                 const struct shape *filled, const struct shape *variable)
{
    struct shape held = shape_clip(&pattern->sample_shape, filled);
    double fraction = (double)shape_elements(&held) / (double)shape_elements(variable);
    if (fraction < 0.5)
        warnings_add(
            &context->warnings, WARN_WINDOW, -100 * fraction,
            "only the first %s of the sample's %s are used (%.3g%%), so the ratio may differ "
            "from the whole variable's",
            shape_format(&held).text, shape_format(variable).text, 100 * fraction);
}

static int read_window(struct kernel_context *context, const char *path, const char *variable,
                       const struct spec *spec, struct pattern *pattern)
{
    struct variable_info info;
    if (datafile_describe(path, variable, &info, &context->problem))
        return -1;
    int64_t size = dtype_bytes(pattern->dtype);
    struct shape filled = pattern->shape;
    if (samples_each_record(spec))
        filled.size[0] = size_mul(filled.size[0], spec->records);
    struct shape wanted = wanted_window(&info.shape, &filled);
    struct box window = {.shape = cut_window(wanted, SAMPLE_WINDOW_BYTES / size)};
    pattern->sample_shape = with_array_axes(&window.shape, pattern->shape.dims);
    if (spec->filter.codec)
        warn_of_small_window(context, pattern, &filled, &info.shape);
    if (!shape_equal(&wanted, &window.shape))
        warnings_add(&context->warnings, WARN_WINDOW, -NO_FIGURE,
                     "only the first %s of the sample's %s are used",
                     shape_format(&window.shape).text, shape_format(&info.shape).text);
    if (spec->filter.codec && variable_has_holes(&info))
        warnings_add(
            &context->warnings, WARN_UNSTORED, 100 * (1 - info.stored_share),
            "about %.0f%% of the sample has no storage, and its fill values inflate the ratio",
            100 * (1 - info.stored_share));
    if (info.dtype != pattern->dtype)
        context_warn(context, WARN_CONVERTED,
                     "the sample is %s, and may compress differently as %s",
                     dtype_names[info.dtype], dtype_names[pattern->dtype]);
    if (buffer_allocate(box_elements(&window) * size, &pattern->sample, &context->problem))
        return -1;
    return datafile_read(path, &info, &window, pattern->dtype, pattern->sample, &context->problem);
}

/* Rank 0 reads the window and broadcasts it. */
static int sample_load(struct kernel_context *context, const struct spec *spec,
                       struct pattern *pattern)
{
    struct problem *problem = &context->problem;
    if (context->rank == 0) {
        char *path, *variable;
        if (datafile_split(pattern->spec.sample, &path, &variable, problem))
            return -1;
        int result = read_window(context, path, variable, spec, pattern);
        free(path);
        free(variable);
        if (result)
            return -1;
    }
    MPI_TRY(problem, MPI_Bcast(&pattern->sample_shape, sizeof pattern->sample_shape, MPI_BYTE, 0,
                               context->comm));
    int64_t bytes = shape_elements(&pattern->sample_shape) * dtype_bytes(pattern->dtype);
    if (context->rank != 0 && buffer_allocate(bytes, &pattern->sample, problem))
        return -1;
    MPI_TRY(problem, MPI_Bcast(pattern->sample, (int)bytes, MPI_BYTE, 0, context->comm));
    return 0;
}

int pattern_create(struct kernel_context *context, const struct spec *spec,
                   const struct shape *shape, struct pattern *pattern)
{
    *pattern = (struct pattern){.spec = spec->pattern,
                                .dtype = dtype_common(spec->dtype, spec_memory_dtype(spec)),
                                .shape = *shape,
                                .seed = context->seed,
                                .tolerance = quantize_tolerance(&spec->quantize)};
    if (spec->pattern.sample && sample_load(context, spec, pattern))
        return -1;
    pattern->whole_records =
        samples_each_record(spec) && pattern->sample_shape.size[0] >= 2 * shape->size[0];
    context->weak |= pattern_is_weak(pattern);
    return 0;
}

void pattern_free(struct pattern *pattern)
{
    free(pattern->sample);
    pattern->sample = NULL;
}
