#include "kernels/model/decomp.h"

#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

static int parse_grid(const char *text, struct shape *grid, struct text *canonical,
                      struct problem *problem)
{
    struct strings axes = {0};
    shape_split(text, &axes);
    int result = axes.count > MAX_DIMS ? FAIL(problem, "it has over %d axes", MAX_DIMS) : 0;
    for (size_t axis = 0; result == 0 && axis < axes.count; axis++) {
        const char *word = trim(axes.items[axis]);
        int64_t ranks = 0;
        if (!equal(word, "*"))
            result = parse_count(word, 1, INT_MAX, &ranks, problem);
        text_printf(canonical, ranks ? "%s%" PRId64 : "%s*", axis ? "x" : "", ranks);
        grid->size[grid->dims++] = ranks;
    }
    strings_free(&axes);
    if (result)
        problem_prefix(problem, "'%.100s' is not a grid such as 2x4 or 1x*x*: ", text);
    return result;
}

int decomp_parse(const char *text, struct decomp *decomp, struct text *canonical,
                 struct problem *problem)
{
    static const char *const names[] = {"rows", "cols", "blocks", "a grid (2x4, 1x*x*)", NULL};
    *decomp = (struct decomp){.kind = DECOMP_GRID};
    if (isdigit((unsigned char)*text) || *text == '*')
        return parse_grid(text, &decomp->grid, canonical, problem);
    int kind = choose("decomposition", text, names, problem);
    if (kind < 0)
        return -1;
    if (kind == DECOMP_GRID)
        return parse_grid(text, &decomp->grid, canonical, problem);
    decomp->kind = kind;
    text_add(canonical, names[kind]);
    return 0;
}

/* Fills `factors` in falling order, none above `limit`, with the first as small as it can be. */
static bool factor_evenly(int64_t product, int count, int64_t limit, int64_t *factors)
{
    if (count <= 1) {
        factors[0] = product;
        return product <= limit;
    }
    /* Divisors in rising order: those up to the square root, then their partners. */
    int64_t root = 1;
    while ((root + 1) * (root + 1) <= product)
        root++;
    for (int64_t i = 1; i <= 2 * root; i++) {
        int64_t small = i <= root ? i : 2 * root + 1 - i;
        int64_t factor = i <= root ? small : product / small;
        if (product % small == 0 && factor <= limit &&
            factor_evenly(product / factor, count - 1, factor, factors + 1)) {
            factors[0] = factor;
            return true;
        }
    }
    return false;
}

static struct shape open_grid(const struct decomp *decomp, int dims)
{
    if (decomp->kind == DECOMP_GRID)
        return decomp->grid;
    if (decomp->kind == DECOMP_BLOCKS)
        return (struct shape){.dims = dims};
    struct shape grid = shape_of_ones(dims);
    grid.size[decomp->kind == DECOMP_ROWS ? 0 : dims - 1] = 0;
    return grid;
}

int decomp_grid(const struct decomp *decomp, int dims, int64_t ranks, struct shape *grid,
                struct problem *problem)
{
    struct shape filled = open_grid(decomp, dims);
    if (filled.dims != dims)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "the grid has %d axes and the shape has %d",
                       filled.dims, dims);
    int64_t fixed = 1, factors[MAX_DIMS] = {0};
    int open = 0;
    for (int axis = 0; axis < dims; axis++) {
        open += filled.size[axis] == 0;
        fixed = size_mul(fixed, size_max(filled.size[axis], 1));
    }
    if (open ? ranks % fixed != 0 : ranks != fixed)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "the grid needs %s%" PRId64 " ranks, not %" PRId64,
                       open ? "a multiple of " : "", fixed, ranks);
    factor_evenly(ranks / fixed, open, ranks, factors);
    for (int axis = 0, next = 0; axis < dims; axis++)
        if (filled.size[axis] == 0)
            filled.size[axis] = factors[next++];
    *grid = filled;
    return 0;
}

struct box grid_block(const struct shape *grid, const struct shape *shape, int64_t rank)
{
    struct box block = box_whole(shape);
    for (int axis = shape->dims - 1; axis >= 0; axis--) {
        block = box_slice(&block, axis, rank % grid->size[axis], grid->size[axis]);
        rank /= grid->size[axis];
    }
    return block;
}
