/* What all formats share: checking a map, indexing it, and loading one rank's part. */
#include "kernels/datafile/decomp_map.h"

#include "kernels/base/checked.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/answer.h"
#include "kernels/datafile/map_format.h"
#include "kernels/model/mpi_check.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char changed[] = "the map has changed since it was checked";

void decomp_map_split(const char *reference, char **path, const char **name)
{
    const char *colon = strrchr(reference, ':');
    bool named = colon && isalpha((unsigned char)colon[1]);
    for (size_t i = 1; named && colon[i]; i++)
        named = isalnum((unsigned char)colon[i]) || colon[i] == '_';
    *path = named ? xformat("%.*s", (int)(colon - reference), reference) : xstrdup(reference);
    *name = named ? colon + 1 : NULL;
}

static int check_header(const struct map_file *map, struct problem *problem)
{
    if (map->ranks < 1 || map->ranks > MAP_MOST_RANKS)
        return FAIL(problem, "it has %" PRId64 " ranks, and the limits are 1 and %" PRId64,
                    map->ranks, MAP_MOST_RANKS);
    for (int axis = 0; axis < map->shape.dims; axis++)
        if (map->shape.size[axis] < 1)
            return FAIL(problem, "its array has a dimension of %" PRId64, map->shape.size[axis]);
    if (shape_elements(&map->shape) > MAP_MOST_ELEMENTS)
        return FAIL(problem, "its array of %s has more than the limit of %" PRId64 " elements",
                    shape_format(&map->shape).text, MAP_MOST_ELEMENTS);
    return 0;
}

/* Close the map even after a failure. */
static int map_open(const char *reference, struct map_file *map, struct problem *problem)
{
    char *path;
    const char *name;
    decomp_map_split(reference, &path, &name);
    *map = (struct map_file){0};
    int result = local_file_open_any(path, &map->file, problem);
    free(path);
    map->format = map->file.reader ? &map_netcdf : &map_text;
    return result || map->format->open(map, name, problem) ? -1 : check_header(map, problem);
}

static void map_close(struct map_file *map)
{
    local_file_close(&map->file);
    free(map->state);
}

static int blame_file(const char *reference, const struct problem *cause, struct problem *problem)
{
    if (cause->status == STATUS_OK)
        return 0;
    return FAIL_AS(problem, cause->status, "%s: %s", reference, cause->text);
}

static int check_inside(const struct map_file *map, int64_t elements, struct flat_run entry,
                        struct problem *problem)
{
    if (entry.start >= 0 && entry.count <= elements - entry.start)
        return 0;
    bool starts_inside = entry.start >= 0 && entry.start < elements;
    return FAIL(problem,
                "%s %" PRId64 " %s outside the array of %s, whose indices are %" PRId64
                " to %" PRId64,
                starts_inside ? "the run from index" : "index", entry.start + map->first_index,
                starts_inside ? "ends" : "lies", shape_format(&map->shape).text, map->first_index,
                elements - 1 + map->first_index);
}

struct scan {
    struct decomp_map *map;
    int64_t array_elements;
    uint64_t *owned;     /* a bit for each element */
    struct flat_run run; /* the rank's latest, which may still grow */
    int64_t in_boxes;    /* elements */
    int64_t twice;       /* an element with two writers, or -1 */
};

/* Returns the first element of the entry that had an owner already, or -1. */
static int64_t take_ownership(struct scan *scan, struct flat_run entry)
{
    int64_t twice = -1;
    for (int64_t at = entry.start, end = at + entry.count, bits; at < end; at += bits) {
        bits = size_min(end - at, 64 - at % 64);
        uint64_t mask = UINT64_MAX >> (64 - bits) << at % 64, taken = scan->owned[at / 64] & mask;
        if (taken && twice < 0)
            twice = at / 64 * 64 + __builtin_ctzll(taken);
        scan->map->distinct += taken ? bits - __builtin_popcountll(taken) : bits;
        scan->owned[at / 64] |= mask;
    }
    return twice;
}

static uint64_t hashed(uint64_t hash, int64_t a, int64_t b)
{
    return mix64(mix64(hash + (uint64_t)a) + (uint64_t)b);
}

static void add_to_hash(struct decomp_map *map, int64_t a, int64_t b)
{
    map->hash = hashed(map->hash, a, b);
    map->c_hash = hashed(map->c_hash, a, b);
}

static void end_run(struct scan *scan)
{
    if (scan->run.count) {
        add_to_hash(scan->map, scan->run.start, scan->run.count);
        scan->map->runs++;
        scan->map->elements += scan->run.count;
    }
    scan->run.count = 0;
}

static int scan_entry(struct map_file *file, struct flat_run entry, struct problem *problem)
{
    struct scan *scan = file->visitor;
    if (check_inside(file, scan->array_elements, entry, problem))
        return -1;
    int64_t twice = take_ownership(scan, entry);
    if (twice >= 0 && !*scan->map->conflict) {
        scan->twice = twice;
        return FAIL(problem, "index %" PRId64 " has two writers", twice + file->first_index);
    }
    if (entry.start != scan->run.start + scan->run.count) {
        end_run(scan);
        scan->run.start = entry.start;
    }
    scan->run.count += entry.count;
    return 0;
}

static int scan_box(struct map_file *file, const struct box *box, struct problem *problem)
{
    (void)problem;
    struct scan *scan = file->visitor;
    for (int axis = 0; axis < box->shape.dims; axis++)
        add_to_hash(scan->map, -3 - box->start[axis], box->shape.size[axis]);
    scan->map->boxes++;
    scan->in_boxes += box_elements(box);
    return 0;
}

static int stop_at_owner(struct map_file *file, struct flat_run entry, struct problem *problem)
{
    int64_t element = ((const struct scan *)file->visitor)->twice;
    return element >= entry.start && element - entry.start < entry.count ? FAIL(problem, "found")
                                                                         : 0;
}

/* The bits do not tell who was first, so the map is read again. */
static int name_first_writer(struct map_file *file, const struct scan *scan, int64_t second,
                             struct problem *problem)
{
    int64_t first = 0;
    file->visit = stop_at_owner;
    file->visit_box = NULL;
    file->position = scan->map->marks[0].position;
    file->entries = 0;
    while (first < second && file->format->read_rank(file, first, &(struct problem){0}) == 0)
        first++;
    struct problem cause = *problem;
    *problem = (struct problem){0};
    if (first == second)
        return FAIL(problem, "%s: rank %" PRId64 " lists it twice", cause.text, first);
    return FAIL(problem, "%s, ranks %" PRId64 " and %" PRId64, cause.text, first, second);
}

static int scan_ranks(struct map_file *file, struct scan *scan, struct problem *problem)
{
    struct decomp_map *map = scan->map;
    file->visit = scan_entry;
    file->visit_box = scan_box;
    file->visitor = scan;
    for (int axis = 0; axis < map->shape.dims; axis++) {
        map->hash = hashed(map->hash, -1, map->shape.size[axis]);
        map->c_hash = hashed(map->c_hash, -1, shape_reversed(&map->shape).size[axis]);
    }
    for (int64_t rank = 0; rank < map->ranks; rank++) {
        map->marks[rank] = (struct map_mark){file->position, map->elements, map->runs, map->boxes};
        add_to_hash(map, -2, rank);
        if (file->format->read_rank(file, rank, problem))
            return scan->twice < 0 ? -1 : name_first_writer(file, scan, rank, problem);
        end_run(scan);
        if (map->boxes && scan->in_boxes != map->elements)
            return FAIL(problem, "rank %" PRId64 ": a map with boxes can have no other entries",
                        rank);
    }
    map->marks[map->ranks] =
        (struct map_mark){file->position, map->elements, map->runs, map->boxes};
    return map->elements ? 0 : FAIL(problem, "no rank has an element");
}

static size_t marks_bytes(const struct decomp_map *map)
{
    return (size_t)(map->ranks + 1) * sizeof *map->marks;
}

/* Unless the map has its `conflict`, the first one ends the scan and becomes that. */
static int scan_file(struct decomp_map *map, struct problem *problem)
{
    struct map_file file;
    int result = map_open(map->reference, &file, problem);
    if (result == 0) {
        struct scan scan = {.map = map, .array_elements = shape_elements(&file.shape), .twice = -1};
        map->shape = file.shape;
        map->ranks = file.ranks;
        map->marks = malloc(marks_bytes(map));
        scan.owned = calloc((size_t)divide_up(scan.array_elements, 64), sizeof *scan.owned);
        result = map->marks && scan.owned ? scan_ranks(&file, &scan, problem)
                                          : FAIL(problem, "there is not enough memory to check it");
        free(scan.owned);
        map->reversible = file.format == &map_text && !file.has_own_entries;
        if (scan.twice >= 0)
            snprintf(map->conflict, sizeof map->conflict, "%.255s", problem->text);
    }
    map_close(&file);
    return result;
}

int decomp_map_scan(const char *reference, struct decomp_map *map, struct problem *problem)
{
    *map = (struct decomp_map){.reference = reference};
    int result = scan_file(map, problem);
    if (*map->conflict) {
        struct decomp_map again = {.reference = reference};
        memcpy(again.conflict, map->conflict, sizeof again.conflict);
        free(map->marks);
        *map = again;
        *problem = (struct problem){0};
        result = scan_file(map, problem);
    }
    map->order = MAP_ORDER_FORTRAN;
    return result == 0 && map->reversible ? map_find_order(map, problem) : result;
}

bool decomp_map_fits(const struct decomp_map *map, const struct shape *shape)
{
    struct shape reversed = shape_reversed(shape);
    return shape_equal(&map->shape, shape) ||
           (map->reversible && shape_equal(&map->shape, &reversed));
}

/* The answer is the map, then its marks. */
static void ask_for_map(const void *reference, struct text *answer, struct problem *problem)
{
    struct decomp_map map;
    if (decomp_map_scan(reference, &map, problem) == 0) {
        text_add_bytes(answer, (const char *)&map, sizeof map);
        text_add_bytes(answer, (const char *)map.marks, marks_bytes(&map));
    }
    free(map.marks);
}

static struct file_answer *answer_about(const char *reference)
{
    char *path;
    const char *name;
    decomp_map_split(reference, &path, &name);
    struct file_answer *answer = answer_for("map", path, name);
    free(path);
    return answer;
}

static int map_from_answer(const char *reference, const struct file_answer *answer,
                           const struct decomp_map **map, struct problem *problem)
{
    if (blame_file(reference, &answer->problem, problem))
        return -1;
    /* The pointers in it are another process's. */
    struct decomp_map *found = (void *)answer->bytes.data;
    found->reference = intern(reference);
    found->marks = (void *)(found + 1);
    *map = found;
    return 0;
}

int decomp_map_describe(const char *reference, const struct decomp_map **map,
                        struct problem *problem)
{
    struct file_answer *answer = answer_about(reference);
    answer_obtain(answer, ask_for_map, reference);
    return map_from_answer(reference, answer, map, problem);
}

int decomp_map_broadcast(const char *reference, MPI_Comm comm, const struct decomp_map **map,
                         struct problem *problem)
{
    int rank;
    MPI_TRY(problem, MPI_Comm_rank(comm, &rank));
    struct file_answer *answer = answer_about(reference);
    if (rank == 0)
        answer_obtain(answer, ask_for_map, reference);
    struct file_answer sent = *answer;
    MPI_TRY(problem, MPI_Bcast(&sent, sizeof sent, MPI_BYTE, 0, comm));
    if (rank != 0)
        sent.bytes.data = xcalloc(sent.bytes.length, 1);
    if (sent.bytes.length)
        MPI_TRY(problem, MPI_Bcast(sent.bytes.data, (int)sent.bytes.length, MPI_BYTE, 0, comm));
    if (!answer->known)
        *answer = sent;
    else if (rank != 0) /* callers may still point into what this rank has */
        free(sent.bytes.data);
    if (blame_file(reference, &sent.problem, problem))
        return -1;
    return map_from_answer(reference, answer, map, problem);
}

/* The first of the map's ranks that falls to `rank`. */
static int64_t first_of_group(const struct decomp_map *map, int64_t rank, int64_t ranks)
{
    return rank * (map->ranks / ranks) + size_min(rank, map->ranks % ranks);
}

int64_t decomp_map_elements(const struct decomp_map *map, int64_t rank, int64_t ranks)
{
    return map->marks[first_of_group(map, rank + 1, ranks)].elements -
           map->marks[first_of_group(map, rank, ranks)].elements;
}

int64_t decomp_map_runs(const struct decomp_map *map, int64_t rank, int64_t ranks)
{
    return map->marks[first_of_group(map, rank + 1, ranks)].runs -
           map->marks[first_of_group(map, rank, ranks)].runs;
}

int64_t decomp_map_boxes(const struct decomp_map *map, int64_t rank, int64_t ranks)
{
    return map->marks[first_of_group(map, rank + 1, ranks)].boxes -
           map->marks[first_of_group(map, rank, ranks)].boxes;
}

struct loading {
    struct map_part part;
    struct map_mark expected;
    int64_t rank_begins; /* runs join within one of the map's ranks only, as they were counted */
    int64_t elements, array_elements;
};

static int load_entry(struct map_file *file, struct flat_run entry, struct problem *problem)
{
    struct loading *loading = file->visitor;
    struct map_part *part = &loading->part;
    if (check_inside(file, loading->array_elements, entry, problem))
        return -1;
    int64_t last = part->run_count - 1;
    if (last >= loading->rank_begins &&
        part->runs[last].start + part->runs[last].count == entry.start)
        part->runs[last].count += entry.count;
    else if (part->run_count < loading->expected.runs)
        part->runs[part->run_count++] = entry;
    else
        return FAIL(problem, changed);
    loading->elements += entry.count;
    return 0;
}

static int load_box(struct map_file *file, const struct box *box, struct problem *problem)
{
    struct loading *loading = file->visitor;
    if (loading->part.box_count == loading->expected.boxes)
        return FAIL(problem, changed);
    loading->part.boxes[loading->part.box_count++] = *box;
    return 0;
}

static int load_group(const struct decomp_map *map, int64_t first, int64_t end,
                      struct loading *loading, struct problem *problem)
{
    struct map_file file;
    int result = map_open(map->reference, &file, problem);
    if (result == 0 && (file.ranks != map->ranks || !shape_equal(&file.shape, &map->shape)))
        result = FAIL(problem, changed);
    file.visit = load_entry;
    file.visit_box = load_box;
    file.visitor = loading;
    file.position = map->marks[first].position;
    for (int64_t rank = first; result == 0 && rank < end; rank++) {
        loading->rank_begins = loading->part.run_count;
        result = file.format->read_rank(&file, rank, problem);
    }
    map_close(&file);
    if (result == 0 && (loading->part.run_count != loading->expected.runs ||
                        loading->part.box_count != loading->expected.boxes ||
                        loading->elements != loading->expected.elements))
        return FAIL(problem, changed);
    return result;
}

int decomp_map_load(const struct decomp_map *map, int64_t rank, int64_t ranks,
                    struct map_part *part, struct problem *problem)
{
    struct problem cause = {0};
    struct loading loading = {.expected = {.elements = decomp_map_elements(map, rank, ranks),
                                           .runs = decomp_map_runs(map, rank, ranks),
                                           .boxes = decomp_map_boxes(map, rank, ranks)},
                              .array_elements = shape_elements(&map->shape)};
    loading.part.runs = malloc((size_t)size_max(loading.expected.runs, 1) * sizeof *part->runs);
    loading.part.boxes = malloc((size_t)size_max(loading.expected.boxes, 1) * sizeof *part->boxes);
    if (!loading.part.runs || !loading.part.boxes)
        problem_set(&cause, STATUS_ERROR, "there is not enough memory for this rank's part");
    else if (loading.expected.runs)
        load_group(map, first_of_group(map, rank, ranks), first_of_group(map, rank + 1, ranks),
                   &loading, &cause);
    if (blame_file(map->reference, &cause, problem)) {
        free(loading.part.runs);
        free(loading.part.boxes);
        return -1;
    }
    *part = loading.part;
    return 0;
}
