/* What a self-describing file holds beside its arrays: attributes and coordinates. */
#include "kernels/api/api.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COORDINATES_IN_A_CALL = 1 << 20 };

const char *const coordinate_attributes[] = {
    "long_name", "position", "standard_name", "position",     "units", "1", "axis",
    "X",         "comment",  "an index",      "cell_methods", "point", NULL};

static int move_attribute(struct array_file *file, const struct variable *variable,
                          const char *name, char *text, struct problem *wrong)
{
    size_t room = strlen(text) + 2;
    if (file->writing)
        return file->ops->attribute(file, variable, name, text, room);
    char *found = xcalloc(room, 1);
    int result = file->ops->attribute(file, variable, name, found, room);
    if (result == 0 && !equal(found, text))
        problem_set(wrong, STATUS_CORRUPT, "the attribute %s of %s is not '%.64s'", name,
                    variable ? variable_name(variable).name : "the file", text);
    free(found);
    return result;
}

int variable_move_attributes(struct array_file *file, const struct variable *variable)
{
    for (int64_t i = 0; !file->found_records && i < variable->array->spec->attributes; i++) {
        char name[24], text[64];
        snprintf(name, sizeof name, "a%" PRId64, i);
        snprintf(text, sizeof text, "attribute %" PRId64 " of variable %" PRId64, i,
                 variable->number);
        if (move_attribute(file, variable, name, text, file->problem) || file->problem->status)
            return -1;
    }
    return 0;
}

static int move_history(struct array_file *file, int64_t record, struct problem *wrong)
{
    size_t bytes = (size_t)file->spec->redefine;
    if (bytes == 0)
        return 0;
    char name[32], *text = memset(xcalloc(bytes + 1, 1), (int)('a' + record % 26), bytes);
    snprintf(name, sizeof name, "history%" PRId64, record);
    int result = move_attribute(file, NULL, name, text, wrong);
    free(text);
    return result;
}

int file_add_history(struct array_file *file, int64_t record)
{
    return file->writing ? move_history(file, record, NULL) : 0;
}

/* A coordinate is its own index. The file's ranks divide them. */
static int move_indices(struct array_file *file, const char *name, int64_t first, int64_t count,
                        struct problem *wrong)
{
    struct box all = {{1, {count}}, {first}}, own = box_slice(&all, 0, file->member, file->members);
    int64_t most = divide_up(count, file->members), calls = divide_up(most, COORDINATES_IN_A_CALL);
    double *values = xcalloc((size_t)size_min(most, COORDINATES_IN_A_CALL), sizeof *values);
    int result = 0;
    for (int64_t call = 0; result == 0 && call < calls; call++) {
        struct box part = box_slice(&own, 0, call, calls);
        int64_t length = part.shape.size[0], start = length ? part.start[0] : 0;
        for (int64_t i = 0; i < length; i++)
            values[i] = file->writing ? (double)(start + i) : -1;
        result = file->ops->coordinate(file, name, start, length, values);
        for (int64_t i = 0; result == 0 && wrong && i < length; i++)
            if (values[i] != (double)(start + i))
                problem_set(wrong, STATUS_CORRUPT, "the coordinate %s is %g at index %" PRId64,
                            name, values[i], start + i);
    }
    free(values);
    return result;
}

/* Those of the fixed dimensions go with the first record. */
static int move_coordinates(struct array_file *file, int64_t record, struct problem *wrong)
{
    struct strings done = {0};
    int result = 0;
    for (int64_t i = 0; file->spec->coordinates && i < file->array_count; i++) {
        const struct stored_array *array = &file->arrays[i];
        struct file_extent extent = file_extent(array, 1, array->bounds.shape.size);
        int axes = record == 0 ? extent.dims : record < array->spec->records;
        for (int axis = 0; result == 0 && box_elements(&array->bounds) && axis < axes; axis++) {
            struct label name = dimension_name(array, axis);
            if (strings_contain(&done, name.text))
                continue;
            strings_add(&done, name.text);
            result = move_indices(file, name.text, record, extent.size[axis], wrong);
        }
    }
    strings_free(&done);
    return result;
}

int file_add_coordinates(struct array_file *file, int64_t record)
{
    return move_coordinates(file, record, NULL);
}

int file_check_habits(struct array_file *file, int64_t records, struct problem *wrong)
{
    for (int64_t record = 0; record < records; record++)
        if (move_coordinates(file, record, wrong) || move_history(file, record, wrong))
            return -1;
    return 0;
}
