#include "kernels/base/checked.h"
#include "kernels/datafile/convert.h"
#include "kernels/datafile/reader.h"

#include <stdlib.h>
#include <string.h>

/* Values that are to be converted are held in pieces of at most this size. */
#define PIECE_BYTES (64 * MIB)

struct reading {
    struct local_file file;
    struct variable_info info;
    enum dtype dtype;
};

/* The first `elements` or fewer of a box, as a box: whole along the axes after `*axis`. */
static struct shape piece_shape(const struct shape *shape, int64_t elements, int *axis)
{
    struct shape piece = *shape;
    for (*axis = 0;; ++*axis) {
        piece.size[*axis] = 1;
        int64_t fitting = elements / shape_elements(&piece);
        if (fitting > 0) {
            piece.size[*axis] = size_min(fitting, shape->size[*axis]);
            return piece;
        }
    }
}

static int read_converted(struct reading *reading, const struct box *box, char *values,
                          struct problem *problem)
{
    int axis;
    int64_t width = dtype_bytes(reading->info.dtype);
    struct box step = *box;
    step.shape = piece_shape(&box->shape, PIECE_BYTES / width, &axis);
    void *stored = malloc((size_t)(box_elements(&step) * width));
    int result = stored ? 0 : FAIL(problem, "out of memory");
    for (bool more = true; more && result == 0;) {
        struct box piece = box_intersect(&step, box);
        if (reading->file.reader->read(&reading->file, &reading->info, &piece, stored, problem) ||
            convert_values(&reading->info, stored, box_elements(&piece), reading->dtype, values,
                           problem))
            result = -1;
        values += box_elements(&piece) * dtype_bytes(reading->dtype);
        step.start[axis] += piece.shape.size[axis] - 1;
        more = box_advance(box, axis + 1, step.start);
    }
    free(stored);
    return result;
}

/* The description may be another process's, and older than the file. */
static int check_readable(struct reading *reading, const struct variable_info *described,
                          const struct box *box, struct problem *problem)
{
    struct variable_info *info = &reading->info;
    memcpy(info->name, described->name, sizeof info->name);
    if (reading->file.reader->describe(&reading->file, info, problem))
        return -1;
    if (info->missing_filter)
        return FAIL_AS(problem, STATUS_SKIPPED,
                       "HDF5 cannot decode its filter %u: put the plugin on HDF5_PLUGIN_PATH",
                       info->missing_filter);
    if (info->dtype != described->dtype || info->shape.dims != box->shape.dims)
        return FAIL(problem, "it has changed since it was described");
    struct box whole = box_whole(&info->shape), inside = box_intersect(box, &whole);
    if (box_elements(&inside) != box_elements(box))
        return FAIL(problem, "its shape is %s, and the part to be read lies outside",
                    shape_format(&info->shape).text);
    return 0;
}

static int read_variable(struct reading *reading, const struct variable_info *described,
                         const struct box *box, void *values, struct problem *problem)
{
    if (check_readable(reading, described, box, problem))
        return -1;
    if (box_elements(box) == 0)
        return 0;
    if (reading->dtype != reading->info.dtype)
        return read_converted(reading, box, values, problem);
    return reading->file.reader->read(&reading->file, &reading->info, box, values, problem);
}

int datafile_read(const char *path, const struct variable_info *info, const struct box *box,
                  enum dtype dtype, void *values, struct problem *problem)
{
    struct reading reading = {.info.filter = "none", .dtype = dtype};
    struct problem cause = {0};
    if (local_file_open(path, &reading.file, &cause) == 0 &&
        read_variable(&reading, info, box, values, &cause))
        problem_prefix(&cause, "variable '%.200s': ", info->name);
    local_file_close(&reading.file);
    return cause.status == STATUS_OK ? 0
                                     : FAIL_AS(problem, cause.status, "%s: %s", path, cause.text);
}
