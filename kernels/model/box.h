/* Shapes of row-major arrays, and rectangular parts of them. Units are elements. */
#ifndef KERNELS_MODEL_BOX_H
#define KERNELS_MODEL_BOX_H

#include "kernels/base/text.h"

#include <stdint.h>

enum { MAX_DIMS = 6 };

struct shape {
    int dims;
    int64_t size[MAX_DIMS];
};

/* Empty when any size is 0. */
struct box {
    struct shape shape;
    int64_t start[MAX_DIMS];
};

/* For use inside one printf call. */
struct shape_label {
    char text[MAX_DIMS * 22];
};

/* 100000x30000, 100_000 x 30_000 or 1e5x3e4. */
int shape_parse(const char *text, struct shape *shape, struct problem *problem);
/* Adds the words between the x signs. */
void shape_split(const char *text, struct strings *axes);
struct shape_label shape_format(const struct shape *shape);
/* SIZE_OVERFLOW when there are too many. */
int64_t shape_elements(const struct shape *shape);
bool shape_equal(const struct shape *a, const struct shape *b);
struct shape shape_of_ones(int dims);
struct shape shape_reversed(const struct shape *shape);
/* The smaller size along each axis. */
struct shape shape_clip(const struct shape *shape, const struct shape *limit);
/* Halves the leading axes until no more than `limit` elements are left. */
struct shape shape_halved_to(const struct shape *shape, int64_t limit);

struct box box_whole(const struct shape *shape);
int64_t box_elements(const struct box *box);
bool box_equal(const struct box *a, const struct box *b);
struct box box_intersect(const struct box *a, const struct box *b);
/* The smallest box that holds both. */
struct box box_enclose(const struct box *a, const struct box *b);
/* `box`, measured from the corner of `frame`; box_absolute undoes it. */
struct box box_relative(const struct box *box, const struct box *frame);
struct box box_absolute(const struct box *box, const struct box *frame);
/* Part `index` of `parts` along an axis. Sizes differ by one at most, the larger first. */
struct box box_slice(const struct box *box, int axis, int64_t index, int64_t parts);
/* The place of the element at `point` in a buffer that holds `box`. */
int64_t box_offset(const struct box *box, const int64_t *point);
/* The length of the box's contiguous runs in an array. One starts at each index along the first
 * `outer_axes` axes. */
int64_t box_run_length(const struct box *box, const struct shape *array, int *outer_axes);
/* Steps `point` to the next index along the first `axes` axes; false after the last. */
bool box_advance(const struct box *box, int axes, int64_t *point);
/* Copies `part` between buffers that hold the boxes `from` and `to`. */
void box_copy(const struct box *part, int64_t element_bytes, const struct box *from,
              const void *source, const struct box *to, void *destination);

#endif
