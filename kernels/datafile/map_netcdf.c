/* Maps in netCDF files, classic or netCDF-4.
 *
 * ParallelIO has one: global_size(dims), maplen(task) and map(task, map_element), with indices
 * from 0 and -1 for a hole. global_size is slowest first whatever the attribute array_order says,
 * because ParallelIO's Fortran interface reverses the dimensions before the library sees them.
 *
 * E3SM-IO has several, D1, D2 and so on: the attribute D1.dims, and for each rank in turn D1.nreqs
 * pairs of D1.offsets and D1.lengths. The pairs from a rank's D1.fill_starts on are not its own:
 * they are the elements that no rank has. */
#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/map_format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW_VALUES = 65536, PIO_HOLE = -1 };

/* An integer variable, read through a window so that it is never in memory whole. */
struct map_column {
    struct variable_info info; /* no dimensions when the file lacks it */
    int64_t first, count;
    int64_t values[WINDOW_VALUES];
};

struct map_columns {
    struct map_column counts, own_counts, starts, lengths; /* ParallelIO has counts and starts */
    int64_t stored[WINDOW_VALUES];
};

static bool has_variable(struct map_file *map, const char *name)
{
    char *found = map->file.reader->find(&map->file, name);
    bool exists = found;
    free(found);
    return exists;
}

static int open_column(struct map_file *map, const char *prefix, const char *name, int dims,
                       struct map_column *column, struct problem *problem)
{
    struct variable_info *info = &column->info;
    snprintf(info->name, sizeof info->name, "%s%s", prefix, name);
    if (!has_variable(map, info->name))
        return FAIL(problem, "the variable %s is missing", info->name);
    if (map->file.reader->describe(&map->file, info, problem)) {
        problem_prefix(problem, "%s: ", info->name);
        return -1;
    }
    if (!dtype_is_integer(info->dtype) || info->shape.dims != dims)
        return FAIL(problem, "%s must hold integers in %s", info->name,
                    dims == 1 ? "one dimension" : "two dimensions");
    return shape_elements(&info->shape) == SIZE_OVERFLOW
               ? FAIL(problem, "%s is too large", info->name)
               : 0;
}

/* From `index` on: the rest of its row, or whole rows when they are short. */
static struct box window_at(const struct shape *shape, int64_t index)
{
    int last = shape->dims - 1;
    int64_t width = shape->size[last];
    struct box window = {.shape = shape_of_ones(shape->dims), .start = {index / width}};
    window.start[last] = index % width;
    window.shape.size[last] = size_min(width - index % width, WINDOW_VALUES);
    if (last && window.shape.size[last] == width)
        window.shape.size[0] = size_min(shape->size[0] - window.start[0], WINDOW_VALUES / width);
    return window;
}

static int value_at(struct map_file *map, struct map_column *column, int64_t index, int64_t *value,
                    struct problem *problem)
{
    if (index < column->first || index >= column->first + column->count) {
        struct map_columns *columns = map->state;
        const struct variable_info *info = &column->info;
        if (index >= shape_elements(&info->shape))
            return FAIL(problem, "%s ends after %" PRId64 " values", info->name,
                        shape_elements(&info->shape));
        struct box window = window_at(&info->shape, index);
        if (map->file.reader->read(&map->file, info, &window, columns->stored, problem) ||
            convert_values(info, columns->stored, box_elements(&window), DTYPE_INT64,
                           column->values, problem))
            return -1;
        column->first = index;
        column->count = box_elements(&window);
    }
    *value = column->values[index - column->first];
    return 0;
}

static int blame(const struct map_column *column, int64_t index, int64_t rank,
                 struct problem *problem)
{
    const struct variable_info *info = &column->info;
    if (info->shape.dims == 1)
        problem_prefix(problem, "%s[%" PRId64 "]: rank %" PRId64 ": ", info->name, index, rank);
    else
        problem_prefix(problem, "%s[%" PRId64 "][%" PRId64 "]: ", info->name, rank,
                       index - rank * info->shape.size[1]);
    return -1;
}

static int open_pio(struct map_file *map, const char *name, struct problem *problem)
{
    struct map_columns *columns = map->state;
    struct map_column *sizes = &columns->own_counts;
    if (name)
        return FAIL(problem, "it holds a single map: leave out ':%.100s'", name);
    if (open_column(map, "", "global_size", 1, sizes, problem) ||
        open_column(map, "", "maplen", 1, &columns->counts, problem) ||
        open_column(map, "", "map", 2, &columns->starts, problem))
        return -1;
    int64_t dims = sizes->info.shape.size[0];
    if (dims < 1 || dims > MAX_DIMS)
        return FAIL(problem, "global_size has %" PRId64 " values, and must have 1 to %d", dims,
                    MAX_DIMS);
    map->shape.dims = (int)dims;
    for (int axis = 0; axis < dims; axis++)
        if (value_at(map, sizes, axis, &map->shape.size[axis], problem))
            return -1;
    map->ranks = columns->counts.info.shape.size[0];
    if (columns->starts.info.shape.size[0] != map->ranks)
        return FAIL(problem, "maplen has %" PRId64 " ranks, and map has %" PRId64, map->ranks,
                    columns->starts.info.shape.size[0]);
    return 0;
}

static int read_pio(struct map_file *map, int64_t rank, int64_t count, struct problem *problem)
{
    struct map_columns *columns = map->state;
    int64_t width = columns->starts.info.shape.size[1];
    if (count > width) {
        problem_set(problem, STATUS_ERROR, "%" PRId64 " entries, but a row of map holds %" PRId64,
                    count, width);
        return blame(&columns->counts, rank, rank, problem);
    }
    for (int64_t at = rank * width, index; at < rank * width + count; at++)
        if (value_at(map, &columns->starts, at, &index, problem) ||
            (index != PIO_HOLE && map->visit(map, (struct flat_run){index, 1}, problem)))
            return blame(&columns->starts, at, rank, problem);
    return 0;
}

/* Finds "D2." for D2, or for no name where the file has one map. The caller frees it. */
static char *choose_map(struct map_file *map, const char *name, struct problem *problem)
{
    struct strings variables = {0}, maps = {0};
    int index = map->file.reader->list(&map->file, &variables, problem);
    for (size_t i = 0; i < variables.count; i++) {
        const char *dot = strrchr(variables.items[i], '.');
        if (dot && equal(dot, ".nreqs"))
            strings_printf(&maps, "%.*s", (int)(dot - variables.items[i]), variables.items[i]);
    }
    char *all = strings_join(&maps, ", ");
    if (maps.count == 0)
        index = FAIL(problem, "not a map: it has neither ParallelIO's variable maplen nor "
                              "E3SM-IO's D1.nreqs");
    else if (name)
        index = index ? index : choose("map", name, (const char *const *)maps.items, problem);
    else if (maps.count > 1)
        index = FAIL(problem, "it holds the maps %s: name one, as in FILE:%s", all, maps.items[0]);
    char *prefix = index < 0 ? NULL : xformat("%s.", maps.items[index]);
    free(all);
    strings_free(&maps);
    strings_free(&variables);
    return prefix;
}

static int open_e3sm(struct map_file *map, const char *prefix, struct problem *problem)
{
    struct map_columns *columns = map->state;
    char dims[sizeof columns->counts.info.name], own[sizeof dims];
    snprintf(dims, sizeof dims, "%sdims", prefix);
    snprintf(own, sizeof own, "%sfill_starts", prefix);
    if (open_column(map, prefix, "nreqs", 1, &columns->counts, problem) ||
        open_column(map, prefix, "offsets", 1, &columns->starts, problem) ||
        open_column(map, prefix, "lengths", 1, &columns->lengths, problem) ||
        (has_variable(map, own) && open_column(map, "", own, 1, &columns->own_counts, problem)))
        return -1;
    map->ranks = columns->counts.info.shape.size[0];
    if (map->file.reader->read_shape(&map->file, dims, &map->shape, problem)) {
        problem_prefix(problem, "the attribute %s ", dims);
        return -1;
    }
    struct shape stated;
    snprintf(own, sizeof own, "%sndims", prefix);
    if (map->file.reader->read_shape(&map->file, own, &stated, &(struct problem){0}) == 0 &&
        stated.size[0] != map->shape.dims)
        return FAIL(problem, "%s is %" PRId64 ", but %s has %d values", own, stated.size[0], dims,
                    map->shape.dims);
    return 0;
}

static int read_e3sm(struct map_file *map, int64_t rank, int64_t count, struct problem *problem)
{
    struct map_columns *columns = map->state;
    int64_t own = count;
    if (columns->own_counts.info.shape.dims &&
        value_at(map, &columns->own_counts, rank, &own, problem))
        return blame(&columns->own_counts, rank, rank, problem);
    if (own < 0 || own > count) {
        problem_set(problem, STATUS_ERROR, "%" PRId64 " lies outside its %" PRId64 " requests", own,
                    count);
        return blame(&columns->own_counts, rank, rank, problem);
    }
    for (int64_t at = map->position; at < map->position + own; at++) {
        struct flat_run entry;
        if (value_at(map, &columns->lengths, at, &entry.count, problem) ||
            (entry.count < 0 && FAIL(problem, "the length %" PRId64 " is negative", entry.count)))
            return blame(&columns->lengths, at, rank, problem);
        if (value_at(map, &columns->starts, at, &entry.start, problem) ||
            (entry.count && map->visit(map, entry, problem)))
            return blame(&columns->starts, at, rank, problem);
    }
    map->position += count;
    int64_t listed = columns->starts.info.shape.size[0];
    if (rank + 1 == map->ranks && map->position < listed)
        return FAIL(problem, "%s adds up to %" PRId64 " requests, but %s has %" PRId64,
                    columns->counts.info.name, map->position, columns->starts.info.name, listed);
    return 0;
}

static int open_map(struct map_file *map, const char *name, struct problem *problem)
{
    map->state = xcalloc(1, sizeof(struct map_columns));
    if (has_variable(map, "maplen"))
        return open_pio(map, name, problem);
    char *prefix = choose_map(map, name, problem);
    int result = prefix ? open_e3sm(map, prefix, problem) : -1;
    free(prefix);
    return result;
}

static int read_rank(struct map_file *map, int64_t rank, struct problem *problem)
{
    struct map_columns *columns = map->state;
    int64_t count;
    if (value_at(map, &columns->counts, rank, &count, problem) || map_expect(map, count, problem))
        return blame(&columns->counts, rank, rank, problem);
    return columns->lengths.info.shape.dims ? read_e3sm(map, rank, count, problem)
                                            : read_pio(map, rank, count, problem);
}

const struct map_format map_netcdf = {.open = open_map, .read_rank = read_rank};
