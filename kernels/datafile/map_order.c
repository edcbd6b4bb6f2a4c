/* Which end of a text map's header has the fastest axis. A model's ranks own the same columns on
 * every level, or a box, so their parts repeat from row to row, but only with the right rows. */
#include "kernels/base/checked.h"
#include "kernels/datafile/decomp_map.h"

#include <stdlib.h>

enum { RANKS_LOOKED_AT = 16, MOST_PIECES = 1 << 22 };

/* Whether the part has the same columns in each row that it touches. */
static bool repeats_by_rows(const struct region *part, int64_t width)
{
    int64_t row = part->runs[0].start / width;
    struct box first = {{1, {width}}, {row * width}};
    struct overlap *columns;
    size_t count = region_overlaps(part, &first, &columns), next = 0;
    bool same = true;
    for (int64_t i = 0, pieces = 0; same && i < part->run_count; i++) {
        for (struct flat_run run = part->runs[i]; same && run.count; next = (next + 1) % count) {
            int64_t length = size_min(run.count, width - run.start % width);
            same = run.start % width == columns[next].in_box && length == columns[next].count &&
                   (next == 0 || run.start / width == row) && ++pieces <= 2 * MOST_PIECES;
            row = run.start / width;
            run = (struct flat_run){run.start + length, run.count - length};
        }
    }
    free(columns);
    return same && next == 0;
}

/* Clears `possible[axis]` unless the part repeats by rows that start at that axis. */
static void rule_out(const struct region *part, const struct shape *shape, bool *possible)
{
    int64_t width = 1;
    for (int axis = shape->dims - 1; axis >= 0; axis--) {
        width *= shape->size[axis];
        possible[axis] &=
            width > 1 && width < shape_elements(shape) && repeats_by_rows(part, width);
    }
}

static bool any(const bool *possible, int dims)
{
    bool found = false;
    for (int axis = 0; axis < dims; axis++)
        found |= possible[axis];
    return found;
}

int map_find_order(struct decomp_map *map, struct problem *problem)
{
    struct shape reversed = shape_reversed(&map->shape), flat = {1, {shape_elements(&map->shape)}};
    if (shape_equal(&map->shape, &reversed))
        return 0;
    /* A single long axis is the fastest, as in one level of a model's columns. */
    if (map->shape.size[0] == flat.size[0] || reversed.size[0] == flat.size[0]) {
        map->order = map->shape.size[0] == flat.size[0] ? MAP_ORDER_C : MAP_ORDER_FORTRAN;
        return 0;
    }
    bool fortran[MAX_DIMS], c[MAX_DIMS];
    for (int axis = 0; axis < MAX_DIMS; axis++)
        fortran[axis] = c[axis] = true;
    for (int64_t rank = 0, seen = 0; rank < map->ranks && seen < RANKS_LOOKED_AT; rank++) {
        int64_t runs = decomp_map_runs(map, rank, map->ranks);
        struct map_part loaded;
        if (runs < 2 || runs > MOST_PIECES)
            continue;
        if (decomp_map_load(map, rank, map->ranks, &loaded, problem))
            return -1;
        struct region part = region_of_runs(&flat, loaded.runs, loaded.run_count);
        /* One run fits rows of its own length, by chance. */
        if (part.run_count > 1) {
            rule_out(&part, &map->shape, fortran);
            rule_out(&part, &reversed, c);
            seen++;
        }
        region_free(&part);
        free(loaded.boxes);
    }
    bool is_c = any(c, reversed.dims), is_fortran = any(fortran, reversed.dims);
    map->order = is_c == is_fortran ? MAP_ORDER_AUTO : is_c ? MAP_ORDER_C : MAP_ORDER_FORTRAN;
    return 0;
}
