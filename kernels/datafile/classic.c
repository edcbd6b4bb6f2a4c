/* Classic netCDF files: big-endian rows at the offsets that the header gives. */
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/classic_header.h"

#include <stdlib.h>
#include <string.h>

static int open_file(struct local_file *file, struct problem *problem)
{
    file->state = xcalloc(1, sizeof(struct classic_header));
    return classic_header_read(file, file->state, problem);
}

static void close_file(struct local_file *file)
{
    classic_header_free(file->state);
    free(file->state);
}

static int list(struct local_file *file, struct strings *names, struct problem *problem)
{
    (void)problem;
    const struct classic_header *header = file->state;
    for (size_t i = 0; i < header->variable_count; i++)
        strings_add(names, header->variables[i].name);
    return 0;
}

static const struct classic_variable *variable_named(const struct local_file *file,
                                                     const char *name)
{
    const struct classic_header *header = file->state;
    for (size_t i = 0; i < header->variable_count; i++)
        if (equal(header->variables[i].name, name))
            return &header->variables[i];
    return NULL;
}

static char *find(struct local_file *file, const char *variable)
{
    return variable_named(file, variable) ? xstrdup(variable) : NULL;
}

static int describe(struct local_file *file, struct variable_info *info, struct problem *problem)
{
    const struct classic_header *header = file->state;
    const struct classic_variable *variable = variable_named(file, info->name);
    if (!variable)
        return FAIL(problem, "it is not in the file");
    if (variable->type.is_text)
        return FAIL(problem, "it holds text, not numbers");
    if (check_dimensions(variable->dims, problem))
        return -1;
    info->format = FORMAT_CLASSIC;
    info->made_by_netcdf = true;
    info->dtype = variable->type.dtype;
    info->is_unsigned = variable->type.is_unsigned;
    info->shape.dims = (int)variable->dims;
    memcpy(info->shape.size, variable->size, sizeof variable->size);
    info->unlimited = variable->has_records;
    if (info->unlimited)
        info->shape.size[0] = header->records;
    return 0;
}

/* Without fill values, what was never written is a hole in the file. */
static int measure(struct local_file *file, struct variable_info *info, struct problem *problem)
{
    enum { RECORDS_LOOKED_AT = 256 };
    (void)problem;
    const struct classic_header *header = file->state;
    const struct classic_variable *variable = variable_named(file, info->name);
    int64_t records = info->unlimited ? header->records : 1, stored = 0, seen = 0;
    int64_t bytes = shape_elements(&info->shape) / records * dtype_bytes(info->dtype);
    for (int64_t record = 0; record < records; record += divide_up(records, RECORDS_LOOKED_AT)) {
        stored += local_file_stored(file, variable->begin + record * header->record_bytes, bytes);
        seen += bytes;
    }
    info->stored_share = (double)stored / (double)seen;
    return 0;
}

static void from_big_endian(unsigned char *values, int64_t bytes, int64_t width)
{
    if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
        return;
    for (unsigned char *element = values; element < values + bytes; element += width) {
        for (int64_t i = 0; i < width / 2; i++) {
            unsigned char first = element[i];
            element[i] = element[width - 1 - i];
            element[width - 1 - i] = first;
        }
    }
}

/* The first axis from which on the box is one piece of the file. */
static int contiguous_from(const struct variable_info *info, const struct box *box)
{
    int axis = box->shape.dims - 1;
    while (axis > 0 && box->shape.size[axis] == info->shape.size[axis])
        axis--;
    return axis == 0 && info->unlimited ? 1 : axis;
}

static int read_box(struct local_file *file, const struct variable_info *info,
                    const struct box *box, void *values, struct problem *problem)
{
    const struct classic_header *header = file->state;
    const struct classic_variable *variable = variable_named(file, info->name);
    struct box whole = box_whole(&info->shape);
    int64_t width = dtype_bytes(info->dtype), piece = width, point[MAX_DIMS];
    int64_t gap = info->unlimited ? header->record_bytes - variable->bytes : 0;
    int outer_axes = contiguous_from(info, box);
    for (int axis = outer_axes; axis < box->shape.dims; axis++)
        piece *= box->shape.size[axis];
    memcpy(point, box->start, sizeof point);
    unsigned char *next = values;
    do {
        int64_t offset = variable->begin + box_offset(&whole, point) * width + point[0] * gap;
        if (local_file_read(file, offset, piece, next, problem))
            return -1;
        from_big_endian(next, piece, width);
        next += piece;
    } while (box_advance(box, outer_axes, point));
    return 0;
}

const struct reader classic_reader = {
    .open = open_file,
    .close = close_file,
    .list = list,
    .find = find,
    .describe = describe,
    .measure = measure,
    .read = read_box,
};
