#include "kernels/model/box.h"

#include "kernels/base/checked.h"
#include "kernels/base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Word processors turn x into a multiplication sign. */
void shape_split(const char *text, struct strings *axes)
{
    struct text plain = {0};
    for (; *text; text++) {
        bool times = starts_with(text, "\xC3\x97");
        text_add_bytes(&plain, times || *text == 'X' ? "x" : text, 1);
        text += times;
    }
    strings_split(axes, text_string(&plain), 'x');
    text_free(&plain);
}

int shape_parse(const char *text, struct shape *shape, struct problem *problem)
{
    struct strings axes = {0};
    shape_split(text, &axes);
    struct shape parsed = {.dims = (int)axes.count};
    int result = 0;
    if (axes.count > MAX_DIMS)
        result = FAIL(problem, "it has %zu dimensions, and the limit is %d", axes.count, MAX_DIMS);
    for (int axis = 0; result == 0 && axis < parsed.dims; axis++)
        result = parse_count(trim(axes.items[axis]), 1, INT64_MAX, &parsed.size[axis], problem);
    strings_free(&axes);
    if (result == 0 && shape_elements(&parsed) == SIZE_OVERFLOW)
        result = FAIL(problem, "it has 2^63 elements or more");
    if (result == 0)
        *shape = parsed;
    else
        problem_prefix(problem, "'%.100s' is not a shape such as 4096x1024: ", text);
    return result;
}

struct shape_label shape_format(const struct shape *shape)
{
    struct shape_label label = {""};
    size_t length = 0;
    for (int axis = 0; axis < shape->dims; axis++)
        length += (size_t)snprintf(label.text + length, sizeof label.text - length, "%s%" PRId64,
                                   axis ? "x" : "", shape->size[axis]);
    return label;
}

int64_t shape_elements(const struct shape *shape)
{
    int64_t elements = 1;
    for (int axis = 0; axis < shape->dims; axis++)
        elements = size_mul(elements, shape->size[axis]);
    return elements;
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    return a->dims == b->dims && memcmp(a->size, b->size, (size_t)a->dims * sizeof *a->size) == 0;
}

struct shape shape_of_ones(int dims)
{
    struct shape shape = {.dims = dims};
    for (int axis = 0; axis < dims; axis++)
        shape.size[axis] = 1;
    return shape;
}

struct shape shape_reversed(const struct shape *shape)
{
    struct shape reversed = *shape;
    for (int axis = 0; axis < shape->dims; axis++)
        reversed.size[axis] = shape->size[shape->dims - 1 - axis];
    return reversed;
}

struct shape shape_clip(const struct shape *shape, const struct shape *limit)
{
    struct shape clipped = *shape;
    for (int axis = 0; axis < shape->dims; axis++)
        clipped.size[axis] = size_min(shape->size[axis], limit->size[axis]);
    return clipped;
}

struct shape shape_halved_to(const struct shape *shape, int64_t limit)
{
    struct shape halved = *shape;
    for (int axis = 0; axis < halved.dims; axis++)
        while (halved.size[axis] > 1 && shape_elements(&halved) > limit)
            halved.size[axis] = divide_up(halved.size[axis], 2);
    return halved;
}

struct box box_whole(const struct shape *shape)
{
    return (struct box){.shape = *shape};
}

int64_t box_elements(const struct box *box)
{
    return shape_elements(&box->shape);
}

bool box_equal(const struct box *a, const struct box *b)
{
    return shape_equal(&a->shape, &b->shape) &&
           memcmp(a->start, b->start, (size_t)a->shape.dims * sizeof *a->start) == 0;
}

static int64_t box_end(const struct box *box, int axis)
{
    return box->start[axis] + box->shape.size[axis];
}

struct box box_intersect(const struct box *a, const struct box *b)
{
    struct box common = *a;
    for (int axis = 0; axis < a->shape.dims; axis++) {
        int64_t end = size_min(box_end(a, axis), box_end(b, axis));
        common.start[axis] = size_max(a->start[axis], b->start[axis]);
        common.shape.size[axis] = size_max(0, end - common.start[axis]);
    }
    return common;
}

struct box box_enclose(const struct box *a, const struct box *b)
{
    if (!box_elements(a) || !box_elements(b))
        return box_elements(b) ? *b : *a;
    struct box both = *a;
    for (int axis = 0; axis < a->shape.dims; axis++) {
        both.start[axis] = size_min(a->start[axis], b->start[axis]);
        both.shape.size[axis] = size_max(box_end(a, axis), box_end(b, axis)) - both.start[axis];
    }
    return both;
}

static struct box box_move(const struct box *box, const struct box *frame, int direction)
{
    struct box moved = *box;
    bool empty = box_elements(box) == 0;
    /* Libraries check the corner of an empty selection too. */
    for (int axis = 0; axis < box->shape.dims; axis++)
        moved.start[axis] = empty ? 0 : box->start[axis] + direction * frame->start[axis];
    return moved;
}

struct box box_relative(const struct box *box, const struct box *frame)
{
    return box_move(box, frame, -1);
}

struct box box_absolute(const struct box *box, const struct box *frame)
{
    return box_move(box, frame, 1);
}

struct box box_slice(const struct box *box, int axis, int64_t index, int64_t parts)
{
    int64_t size = box->shape.size[axis] / parts, larger = box->shape.size[axis] % parts;
    struct box slice = *box;
    slice.start[axis] += index * size + size_min(index, larger);
    slice.shape.size[axis] = size + (index < larger);
    return slice;
}

int64_t box_offset(const struct box *box, const int64_t *point)
{
    int64_t offset = 0;
    for (int axis = 0; axis < box->shape.dims; axis++)
        offset = offset * box->shape.size[axis] + point[axis] - box->start[axis];
    return offset;
}

int64_t box_run_length(const struct box *box, const struct shape *array, int *outer_axes)
{
    int axis = box->shape.dims - 1;
    int64_t length = box->shape.size[axis];
    while (axis > 0 && box->shape.size[axis] == array->size[axis])
        length *= box->shape.size[--axis];
    *outer_axes = axis;
    return length;
}

bool box_advance(const struct box *box, int axes, int64_t *point)
{
    for (int axis = axes - 1; axis >= 0; axis--) {
        if (++point[axis] < box_end(box, axis))
            return true;
        point[axis] = box->start[axis];
    }
    return false;
}

void box_copy(const struct box *part, int64_t element_bytes, const struct box *from,
              const void *source, const struct box *to, void *destination)
{
    if (!box_elements(part))
        return;
    int last = part->shape.dims - 1;
    size_t row_bytes = (size_t)(part->shape.size[last] * element_bytes);
    int64_t rows = last ? part->shape.size[last - 1] : 1;
    int64_t from_stride = from->shape.size[last] * element_bytes;
    int64_t to_stride = to->shape.size[last] * element_bytes;
    struct box plane = *part;
    do {
        const char *in = (const char *)source + box_offset(from, plane.start) * element_bytes;
        char *out = (char *)destination + box_offset(to, plane.start) * element_bytes;
        for (int64_t row = 0; row < rows; row++)
            memcpy(out + row * to_stride, in + row * from_stride, row_bytes);
    } while (box_advance(part, last - 1, plane.start));
}
