/* Seeded random shapes and boxes, and a tally of the elements that boxes cover. */
#ifndef TESTS_UNIT_DRAWS_H
#define TESTS_UNIT_DRAWS_H

#include "tests/unit/unit.h"

#include "kernels/base/hash.h"
#include "kernels/model/box.h"

enum { TRIALS = 500, MOST_ELEMENTS = 4096 };

static inline int64_t draw(uint64_t *seed, int64_t least, int64_t most)
{
    return least + (int64_t)(random_next(seed) % (uint64_t)(most - least + 1));
}

static inline struct shape draw_shape(uint64_t *seed, int dims)
{
    static const int64_t longest[MAX_DIMS] = {MOST_ELEMENTS, 64, 16, 8, 5, 4};
    struct shape shape = {.dims = dims};
    for (int axis = 0; axis < dims; axis++)
        shape.size[axis] = draw(seed, 1, longest[dims - 1]);
    return shape;
}

static inline struct shape draw_any_shape(uint64_t *seed)
{
    return draw_shape(seed, (int)draw(seed, 1, MAX_DIMS));
}

/* Never empty, and often whole along an axis. */
static inline struct box draw_part(uint64_t *seed, const struct box *frame)
{
    struct box part = *frame;
    for (int axis = 0; axis < part.shape.dims; axis++) {
        if (draw(seed, 0, 2) == 0)
            continue;
        part.shape.size[axis] = draw(seed, 1, frame->shape.size[axis]);
        part.start[axis] += draw(seed, 0, frame->shape.size[axis] - part.shape.size[axis]);
    }
    return part;
}

/* The place in `frame` of the n-th element of `part`, without the code under test. */
static inline int64_t place_of(const struct box *part, int64_t n, const struct box *frame)
{
    int64_t place = 0, stride = 1;
    for (int axis = part->shape.dims - 1; axis >= 0; axis--) {
        int64_t index = part->start[axis] + n % part->shape.size[axis] - frame->start[axis];
        assert_in_range(index, 0, frame->shape.size[axis] - 1);
        place += index * stride;
        stride *= frame->shape.size[axis];
        n /= part->shape.size[axis];
    }
    return place;
}

struct tally {
    struct box whole;
    int covered[MOST_ELEMENTS];
};

static inline void tally_add(struct tally *tally, const struct box *box)
{
    for (int64_t n = 0; n < box_elements(box); n++)
        tally->covered[place_of(box, n, &tally->whole)]++;
}

static inline void assert_tiled(const struct tally *tally)
{
    for (int64_t n = 0; n < box_elements(&tally->whole); n++)
        assert_int_equal(tally->covered[n], 1);
}

#endif
