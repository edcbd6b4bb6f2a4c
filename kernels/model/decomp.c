#include "kernels/model/decomp.h"

#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static int parse_run_length(const char *name, const char *text, struct decomp *decomp,
                            struct text *canonical, struct problem *problem)
{
    if (parse_count(text + strspn(text, " "), 1, INT64_MAX, &decomp->run_length, problem)) {
        problem_prefix(problem, "%s needs the length of its runs, as in %s:4: ", name, name);
        return -1;
    }
    text_printf(canonical, ":%" PRId64, decomp->run_length);
    return 0;
}

int decomp_parse(const char *text, struct decomp *decomp, struct text *canonical,
                 struct problem *problem)
{
    static const char *const names[] = {
        "rows",     "cols",   "blocks",    "root", "a grid (2x4, 1x*x*)",
        "diagonal", "cyclic", "scattered", "map",  NULL};
    *decomp = (struct decomp){.kind = DECOMP_GRID};
    if (isdigit((unsigned char)*text) || *text == '*')
        return parse_grid(text, &decomp->grid, canonical, problem);
    size_t length = strcspn(text, ":");
    const char *rest = text + length + (text[length] == ':');
    char *name = xformat("%.*s", (int)length, text);
    int kind = choose("decomposition", trim(name), names, problem);
    free(name);
    if (kind < 0)
        return -1;
    if (kind == DECOMP_GRID)
        return parse_grid(text, &decomp->grid, canonical, problem);
    decomp->kind = kind;
    text_add(canonical, names[kind]);
    if (kind == DECOMP_CYCLIC || kind == DECOMP_SCATTERED)
        return parse_run_length(names[kind], rest, decomp, canonical, problem);
    if (kind != DECOMP_MAP)
        return text[length] ? FAIL(problem, "the decomposition %s takes no value", names[kind]) : 0;
    if (!*rest)
        return FAIL(problem, "'%s' lacks its file: write map:FILE or map:FILE:NAME", text);
    decomp->map = intern(rest);
    text_printf(canonical, ":%s", rest);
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

/* With n * n ranks, the first three axes are cut into n parts each, and a rank has n of the cubes.
 */
static int diagonal_grid(int dims, int64_t ranks, struct shape *grid, struct problem *problem)
{
    int64_t side = llround(sqrt((double)ranks));
    if (dims < 3)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "diagonal needs 3 axes, and the shape has %d",
                       dims);
    if (side * side != ranks)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "diagonal needs a square number of ranks, not %" PRId64, ranks);
    *grid = shape_of_ones(dims);
    grid->size[1] = grid->size[2] = side;
    return 0;
}

int decomp_grid(const struct decomp *decomp, int dims, int64_t ranks, struct shape *grid,
                struct problem *problem)
{
    if (decomp->kind == DECOMP_DIAGONAL)
        return diagonal_grid(dims, ranks, grid, problem);
    if (decomp->kind == DECOMP_ROOT || decomp->kind == DECOMP_MAP)
        ranks = 1;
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

/* The axis with the most ranks carries the imbalance. */
static int uneven_axis(const struct shape *grid)
{
    int uneven = 0;
    for (int axis = 1; axis < grid->dims; axis++)
        if (grid->size[axis] > grid->size[uneven])
            uneven = axis;
    return uneven;
}

int partition_make(const struct decomp *decomp, const struct shape *shape, int64_t ranks,
                   double imbalance, struct partition *partition, struct problem *problem)
{
    struct shape grid;
    if (decomp_grid(decomp, shape->dims, ranks, &grid, problem))
        return -1;
    int64_t parts = grid.size[uneven_axis(&grid)];
    if (parts == 1 || decomp->kind == DECOMP_DIAGONAL)
        imbalance = 0;
    if (1 + imbalance > (double)parts)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "%" PRId64 " ranks along an axis allow an imbalance of %" PRId64
                       "00%% at most",
                       parts, parts - 1);
    *partition = (struct partition){*decomp, *shape, grid, ranks, imbalance};
    return 0;
}

/* Part `index` of `total` things. The first has its excess, and the others share the rest. */
static struct flat_run uneven_part(int64_t total, int64_t index, int64_t parts, double imbalance)
{
    int64_t first = divide_up(total, parts);
    if (imbalance > 0)
        first =
            size_max(first, (int64_t)fmin(round((1 + imbalance) * (double)total / (double)parts),
                                          (double)total));
    if (index == 0)
        return (struct flat_run){0, first};
    struct box rest = {{1, {total - first}}, {first}};
    struct box part = box_slice(&rest, 0, index - 1, parts - 1);
    return (struct flat_run){part.start[0], part.shape.size[0]};
}

struct box partition_block(const struct partition *partition, int64_t rank)
{
    const struct shape *grid = &partition->grid;
    if (rank >= shape_elements(grid))
        return (struct box){.shape.dims = grid->dims};
    struct box block = grid_block(grid, &partition->shape, rank);
    int uneven = uneven_axis(grid);
    for (int axis = grid->dims - 1; axis > uneven; axis--)
        rank /= grid->size[axis];
    struct flat_run part = uneven_part(partition->shape.size[uneven], rank % grid->size[uneven],
                                       grid->size[uneven], partition->imbalance);
    block.start[uneven] = part.start;
    block.shape.size[uneven] = part.count;
    return block;
}

/* From one cube to the next, a rank goes on along the first and third axes and back along the
 * second, as in NAS BT's multi-partition scheme. */
static struct box diagonal_cube(const struct partition *partition, int64_t rank, int64_t cube)
{
    int64_t side = partition->grid.size[1];
    const int64_t place[] = {cube, (rank / side + side - cube) % side, (rank + cube) % side};
    struct box box = box_whole(&partition->shape);
    for (int axis = 0; axis < 3; axis++)
        box = box_slice(&box, axis, place[axis], side);
    return box;
}

static struct region diagonal_region(const struct partition *partition, int64_t rank)
{
    struct box whole = box_whole(&partition->shape);
    struct flat_run *runs = xcalloc((size_t)partition_runs(partition, rank), sizeof *runs);
    int64_t count = 0;
    for (int64_t cube = 0; cube < partition->grid.size[1]; cube++) {
        struct box box = diagonal_cube(partition, rank, cube), at = box;
        int64_t elements = box_elements(&box);
        for (bool more = elements > 0; more; more = box_advance(&box, 2, at.start))
            runs[count++] = (struct flat_run){box_offset(&whole, at.start),
                                              elements / box.shape.size[0] / box.shape.size[1]};
    }
    return region_of_runs(&partition->shape, runs, count);
}

/* Cyclic and scattered cut the last axis into strips, which reach through all other axes. */
static int64_t width_of(const struct partition *partition)
{
    return partition->shape.size[partition->shape.dims - 1];
}

static int64_t strip_count(const struct partition *partition)
{
    return divide_up(width_of(partition), partition->decomp.run_length);
}

/* A rank's range of the strips, when they are lined up rank by rank. */
static struct flat_run strips_of(const struct partition *partition, int64_t rank)
{
    return uneven_part(strip_count(partition), rank, partition->ranks, partition->imbalance);
}

/* A permutation of 0 to count - 1 that needs no table: a bijection of the next power of two,
 * repeated until it comes back into the range. */
static int64_t shuffled(int64_t index, int64_t count, uint64_t seed)
{
    int bits = 1;
    while (bits < 63 && INT64_C(1) << bits < count)
        bits++;
    uint64_t x = (uint64_t)index, mask = (UINT64_C(1) << bits) - 1;
    do {
        uint64_t keys = seed;
        for (int round = 0; round < 4; round++) {
            uint64_t key = random_next(&keys);
            x = (x * (key | 1) + (key >> 32)) & mask;
            x ^= x >> (bits + 1) / 2;
        }
    } while (x >= (uint64_t)count);
    return (int64_t)x;
}

static struct region strip_region(const struct partition *partition, int64_t rank, uint64_t seed)
{
    int64_t width = width_of(partition), length = partition->decomp.run_length;
    int64_t total = strip_count(partition), rows = shape_elements(&partition->shape) / width;
    int64_t fewest = strips_of(partition, partition->ranks - 1).count;
    struct flat_run own = strips_of(partition, rank);
    struct flat_run *runs = xcalloc((size_t)own.count, sizeof *runs);
    for (int64_t i = 0; i < own.count; i++) {
        /* Once the others have had their turns, an imbalance leaves the last strips to rank 0. */
        int64_t strip = i <= fewest ? i * partition->ranks + rank : total - own.count + i;
        if (partition->decomp.kind == DECOMP_SCATTERED)
            strip = shuffled(own.start + i, total, seed);
        runs[i] = (struct flat_run){strip * length, size_min(length, width - strip * length)};
    }
    struct region row = region_of_runs(&(struct shape){1, {width}}, runs, own.count);
    int64_t count = rows * row.run_count;
    runs = xcalloc((size_t)count, sizeof *runs);
    for (int64_t i = 0; i < count; i++) {
        runs[i] = row.runs[i % row.run_count];
        runs[i].start += i / row.run_count * width;
    }
    region_free(&row);
    return region_of_runs(&partition->shape, runs, count);
}

struct region partition_region(const struct partition *partition, int64_t rank, uint64_t seed)
{
    if (partition->decomp.kind == DECOMP_DIAGONAL)
        return diagonal_region(partition, rank);
    if (decomp_has_runs(&partition->decomp))
        return strip_region(partition, rank, seed);
    return (struct region){.box = partition_block(partition, rank)};
}

int64_t partition_elements(const struct partition *partition, int64_t rank)
{
    if (partition->decomp.run_length)
        return size_mul(partition_runs(partition, rank),
                        size_min(partition->decomp.run_length, width_of(partition)));
    struct box box = partition_block(partition, rank);
    if (partition->decomp.kind != DECOMP_DIAGONAL)
        return box_elements(&box);
    int64_t elements = 0;
    for (int64_t cube = 0; cube < partition->grid.size[1]; cube++) {
        box = diagonal_cube(partition, rank, cube);
        elements = size_add(elements, box_elements(&box));
    }
    return elements;
}

int64_t partition_runs(const struct partition *partition, int64_t rank)
{
    const struct shape *shape = &partition->shape;
    if (partition->decomp.kind == DECOMP_DIAGONAL)
        return size_mul(shape->size[0], divide_up(shape->size[1], partition->grid.size[1]));
    if (!partition->decomp.run_length)
        return 0;
    return size_mul(shape_elements(shape) / width_of(partition), strips_of(partition, rank).count);
}
