#include "bench/case/params/case.h"

#include "bench/case/params/mapping.h"
#include "bench/case/params/workload.h"
#include "kernels/api/api.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/decomp_map.h"
#include "kernels/kernel.h"
#include "kernels/replay/index.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct draft {
    const char *const *given;
    const struct case_context *context;
    struct bench_case *resolved;
    struct spec spec;
    enum param_id *blamed;
    struct problem *problem;
    struct problem skip;
    const struct workload *workload; /* or NULL */
};

/* A value has a map's short name, and a spec has its path. */
static int store(enum param_id id, const char *text, struct spec *spec, const char **canonical,
                 struct problem *problem)
{
    const char *map = map_file_reference(id, text);
    if (param_store(id, text, spec, canonical, problem))
        return -1;
    return map ? param_store(id, intern_format("map:%s", map), spec, NULL, problem) : 0;
}

static int store_all(const char *const values[PARAM_COUNT], struct spec *spec,
                     struct problem *problem)
{
    *spec = (struct spec){0};
    for (int id = 0; id < PARAM_COUNT; id++)
        if (*values[id] && store(id, values[id], spec, NULL, problem))
            return -1;
    return 0;
}

static int set(struct draft *draft, enum param_id id, const char *text)
{
    *draft->blamed = id;
    return store(id, text, &draft->spec, &draft->resolved->values[id], draft->problem);
}

static int set_count(struct draft *draft, enum param_id id, int64_t count)
{
    return set(draft, id, intern_format("%" PRId64, count));
}

static bool is(const struct draft *draft, enum param_id id, const char *text)
{
    return equal(draft->resolved->values[id], text);
}

static bool applies(const struct draft *draft, enum param_id id)
{
    return params[id].applies(&draft->spec);
}

/* Sets the parameters that have these flags. */
static int set_given(struct draft *draft, unsigned flags)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *text = draft->given[id] ? draft->given[id] : params[id].default_value;
        if ((params[id].flags & flags) != flags)
            continue;
        draft->resolved->values[id] = intern("");
        if (*text && set(draft, id, text))
            return -1;
    }
    return 0;
}

/* Each recording is read through once. */
static int check_recording(const char *recording, const struct replay_index *index,
                           struct problem *problem)
{
    static struct map checked;
    if (map_find(&checked, recording, &(size_t){0}))
        return 0;
    for (size_t rank = 0; rank < index->rank_count; rank++)
        if (replay_index_check(index, recording, (int64_t)rank, problem))
            return -1;
    map_add(&checked, recording, 0);
    return 0;
}

/* It gives the ranks. */
static int look_at_recording(struct draft *draft)
{
    const char *recording = draft->spec.recording;
    const struct replay_index *index;
    if (!applies(draft, PARAM_RECORDING))
        return 0;
    *draft->blamed = recording ? PARAM_RECORDING : PARAM_KERNEL;
    if (!recording)
        return FAIL(draft->problem,
                    "recording is missing: give the folder that bench record wrote");
    if (replay_index_find(recording, &index, draft->problem) ||
        check_recording(recording, index, draft->problem))
        return -1;
    return is(draft, PARAM_RANKS, "max") ? set_count(draft, PARAM_RANKS, (int64_t)index->rank_count)
                                         : 0;
}

static int resolve_ranks(struct draft *draft)
{
    const struct case_context *context = draft->context;
    const struct spec *spec = &draft->spec;
    if (is(draft, PARAM_NODES, "max") && set_count(draft, PARAM_NODES, context->max_nodes))
        return -1;
    if (is(draft, PARAM_WRITE_RANKS, "max") &&
        set_count(draft, PARAM_WRITE_RANKS, context->max_ranks))
        return -1;
    if (!is(draft, PARAM_RANKS, "max"))
        return 0;
    int64_t nodes = spec->nodes ? spec->nodes : context->max_nodes;
    int64_t ranks = spec->ranks_per_node ? nodes * spec->ranks_per_node
                                         : nodes * context->max_ranks / context->max_nodes;
    return set_count(draft, PARAM_RANKS, size_max(ranks, 1));
}

static int take_from_source(struct draft *draft, enum param_id id, const char *found)
{
    *draft->blamed = id;
    if (draft->given[id] && !is(draft, id, found))
        return FAIL(draft->problem, "%s is %s, but the source's is %s: leave it out",
                    params[id].name, draft->given[id], found);
    return set(draft, id, found);
}

static void check_source_format(const struct api *api, const struct variable_info *info,
                                struct problem *skip)
{
    if (api->formats & info->format)
        return;
    if (info->format == FORMAT_CLASSIC)
        problem_set(skip, STATUS_IMPOSSIBLE, "a classic netCDF source needs api: pnetcdf");
    else if (api->formats & FORMAT_NETCDF4)
        problem_set(skip, STATUS_IMPOSSIBLE, "the source needs api: hdf5, because %s",
                    info->netcdf_obstacle);
    else
        problem_set(skip, STATUS_IMPOSSIBLE, "%s cannot open the source's format", api->name);
}

static int read_source(struct draft *draft, const struct variable_info *info)
{
    check_source_format(draft->spec.api, info, &draft->skip);
    if (take_from_source(draft, PARAM_SHAPE, shape_format(&info->shape).text))
        return -1;
    return take_from_source(draft, PARAM_DTYPE, dtype_names[info->dtype]);
}

/* A file that cannot be used is the config's fault, unless this build lacks its library. */
static int look_at_user_file(struct draft *draft)
{
    const struct spec *spec = &draft->spec;
    bool source = spec->source && applies(draft, PARAM_SOURCE);
    const char *reference = source ? spec->source : spec->pattern.sample;
    struct variable_info info;
    struct problem problem = {0};
    if (!reference)
        return 0;
    if (spec_describe(reference, &info, &problem) == 0)
        return source ? read_source(draft, &info) : 0;
    *draft->blamed = source ? PARAM_SOURCE : PARAM_PATTERN;
    *(status_is_skip(problem.status) ? &draft->skip : draft->problem) = problem;
    return status_is_skip(problem.status) ? 0 : -1;
}

int case_find_map(const char *decomp, const struct decomp_map **map, struct problem *problem)
{
    const char *reference = map_file_reference(PARAM_DECOMP, decomp);
    *map = NULL;
    return reference ? decomp_map_describe(reference, map, problem) : 0;
}

int case_map_shape(const struct decomp_map *map, const char *order, const char **shape,
                   struct problem *problem)
{
    struct shape reversed = shape_reversed(&map->shape);
    const char *fortran = intern(shape_format(&map->shape).text);
    const char *c = map->reversible ? intern(shape_format(&reversed).text) : fortran;
    const char *mapped = map->order == MAP_ORDER_C ? c : fortran;
    if (order && !equal(order, "auto"))
        mapped = equal(order, "c") ? c : fortran;
    else if (*shape == c || *shape == fortran)
        mapped = *shape;
    else if (!*shape && map->order == MAP_ORDER_AUTO)
        return FAIL(
            problem,
            "%s does not show which axis it lists first: set map_order to c if the array is "
            "%s, as in SCORPIO's maps, or to fortran if it is %s",
            map->reference, c, fortran);
    if (*shape && *shape != mapped)
        return FAIL(problem, "the map is of %s, and the shape is %s", mapped, *shape);
    *shape = mapped;
    return 0;
}

static int look_at_map(struct draft *draft, enum param_id id)
{
    const struct spec *spec = &draft->spec;
    const char *const *values = draft->resolved->values;
    const char *shape = *values[PARAM_SHAPE] ? values[PARAM_SHAPE] : NULL;
    const char *order = values[PARAM_MAP_ORDER];
    const struct decomp_map *map;
    *draft->blamed = id;
    if (case_find_map(applies(draft, id) ? values[id] : NULL, &map, draft->problem))
        return -1;
    if (!map)
        return 0;
    if (*map->conflict && kernel_has(spec, KERNEL_WRITES))
        return FAIL(draft->problem, "%s: %s. Only readers may share elements", map->reference,
                    map->conflict);
    /* A plain raw file has no axes, so its calls are the same in either order. */
    bool flat = api_has(spec, API_RAW) && !draft->given[PARAM_CHUNK] && !spec->filter.codec &&
                spec->layout == LAYOUT_CONTIGUOUS && !spec->piece.dims;
    if (flat && !shape && !spec->map_order && !map->order)
        order = "fortran";
    return case_map_shape(map, order, &shape, draft->problem) ? -1 : set(draft, PARAM_SHAPE, shape);
}

static int look_at_files(struct draft *draft)
{
    if (look_at_user_file(draft) || look_at_map(draft, PARAM_DECOMP) ||
        look_at_map(draft, PARAM_WRITE_DECOMP))
        return -1;
    const struct spec *spec = &draft->spec;
    *draft->blamed = PARAM_SHAPE;
    if (spec->source && !applies(draft, PARAM_SOURCE) && !spec->shape.dims)
        return FAIL(draft->problem, "a source is only for kernel: read or churn; %s needs a shape",
                    spec->kernel->name);
    if (spec->recording && !spec->shape.dims && applies(draft, PARAM_SHAPE))
        return FAIL(draft->problem, "a recording is only for kernel: replay; %s needs a shape",
                    spec->kernel->name);
    if (!spec->shape.dims && !draft->skip.status && applies(draft, PARAM_SHAPE))
        return FAIL(draft->problem, "shape is missing: give one, such as shape: 4096x4096");
    return 0;
}

static int imply_for_case(struct draft *draft)
{
    const struct spec *spec = &draft->spec;
    *draft->blamed = PARAM_KERNEL;
    if (applies(draft, PARAM_HAZARD) && !draft->given[PARAM_HAZARD])
        return FAIL(draft->problem, "hazard is missing: give one or more of %s",
                    param_accepted(&params[PARAM_HAZARD]));
    if (!spec->iterations && applies(draft, PARAM_ITERATIONS) &&
        set(draft, PARAM_ITERATIONS, spec->kernel->iterations))
        return -1;
    return spec->write_ranks ? 0 : set_count(draft, PARAM_WRITE_RANKS, spec->ranks);
}

static int imply_for_array(struct draft *draft)
{
    const struct spec *spec = &draft->spec;
    const char *const *values = draft->resolved->values;
    bool needs_chunks = spec->filter.codec || draft->given[PARAM_CHUNK] ||
                        (spec->records && applies(draft, PARAM_RECORDS) && api_has(spec, API_HDF5));
    if (!draft->given[PARAM_LAYOUT] && needs_chunks && api_has(spec, API_CHUNKS) &&
        set(draft, PARAM_LAYOUT, "chunked"))
        return -1;
    if (values[PARAM_MEMORY_DTYPE] == values[PARAM_DTYPE] && set(draft, PARAM_MEMORY_DTYPE, "same"))
        return -1;
    return draft->given[PARAM_WRITE_DECOMP] ? 0
                                            : set(draft, PARAM_WRITE_DECOMP, values[PARAM_DECOMP]);
}

/* One setting must not be made in two ways. */
static int check_contradictions(struct draft *draft)
{
    static const enum param_id components[] = {PARAM_IO, PARAM_PML, PARAM_FCOLL, PARAM_BTL};
    const char *const *values = draft->resolved->values;
    const char *prefix = draft->context->mca_prefix;
    struct strings entries = {0};
    if (!prefix)
        return 0;
    if (strstr(values[PARAM_ENV], prefix))
        mapping_entries(values[PARAM_MCA], &entries);
    for (size_t i = 0; i < entries.count; i++) {
        const char *name =
            intern_format("%s%.*s", prefix, (int)strcspn(entries.items[i], "="), entries.items[i]);
        if (mapping_find(values[PARAM_ENV], name))
            problem_set(draft->problem, STATUS_ERROR, "env sets %s, and so does mca", name);
    }
    strings_free(&entries);
    *draft->blamed = PARAM_ENV;
    for (size_t i = 0; i < COUNT_OF(components) && !draft->problem->status; i++) {
        const char *name = params[components[i]].name;
        char variable[32];
        snprintf(variable, sizeof variable, "%s%s", prefix, name);
        if (is(draft, components[i], "default"))
            continue;
        bool in_mca = mapping_find(values[PARAM_MCA], name);
        if (!in_mca && !mapping_find(values[PARAM_ENV], variable))
            continue;
        *draft->blamed = in_mca ? PARAM_MCA : PARAM_ENV;
        problem_set(draft->problem, STATUS_ERROR, "%s is set both as '%s: %s' and in %s: keep one",
                    name, name, values[components[i]], params[*draft->blamed].name);
    }
    return draft->problem->status ? -1 : 0;
}

/* Empties those among the parameters with these flags that do not apply. */
static void empty_meaningless(struct draft *draft, unsigned flags)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if ((params[id].flags & flags) == flags &&
            (!applies(draft, id) ||
             (params[id].flags & PARAM_STRIPING && !draft->context->striped)))
            draft->resolved->values[id] = intern("");
}

/* The first axis that the file's own decomposition splits, so that a matrix of others keeps one
 * shape. What rank 0 holds alone does not grow with a problem, and a map cannot. */
static void scale_shape(const struct workload_array *array, int64_t scale, struct shape *shape)
{
    const char *written = array->values[PARAM_DECOMP];
    struct spec own = {0};
    if (written)
        param_store(PARAM_DECOMP, written, &own, NULL, &(struct problem){0});
    int kind = own.decomp.kind, axis = 0;
    if (kind == DECOMP_COLS || kind == DECOMP_CYCLIC || kind == DECOMP_SCATTERED)
        axis = shape->dims - 1;
    while (kind == DECOMP_GRID && axis + 1 < shape->dims && own.decomp.grid.size[axis] == 1)
        axis++;
    if (kind != DECOMP_ROOT && kind != DECOMP_MAP)
        shape->size[axis] = size_mul(shape->size[axis], scale);
}

/* Resolves an array of the case's workload as a case of its own. What the case was given wins. Only
 * the driver may `look` at users' files. */
static int resolve_array(struct draft *whole, const struct workload_array *array, bool look,
                         struct bench_case *resolved)
{
    const char *given[PARAM_COUNT];
    for (int id = 0; id < PARAM_COUNT; id++)
        given[id] = whole->given[id] ? whole->given[id] : array->values[id];
    /* A shape that came from the array's map goes with that. */
    if (look && !whole->given[PARAM_SHAPE] && given[PARAM_DECOMP] != array->values[PARAM_DECOMP] &&
        map_file_reference(PARAM_DECOMP, given[PARAM_DECOMP]) &&
        map_file_reference(PARAM_DECOMP, array->values[PARAM_DECOMP]))
        given[PARAM_SHAPE] = NULL;
    *resolved = *whole->resolved;
    struct draft draft = *whole;
    draft.given = given;
    draft.resolved = resolved;
    if (set_given(&draft, PARAM_ARRAY) || (look && look_at_files(&draft)) ||
        imply_for_array(&draft)) {
        problem_prefix(whole->problem, "the array %s (%s:%d): ", array->name,
                       whole->workload->origin, array->line);
        *whole->blamed = whole->given[*whole->blamed] ? *whole->blamed : PARAM_WORKLOAD;
        return -1;
    }
    empty_meaningless(&draft, PARAM_ARRAY);
    whole->skip = draft.skip;
    /* Whether the case's other parameters apply depends on any array being so. */
    whole->spec.records = size_max(whole->spec.records, draft.spec.records);
    if (draft.spec.stride.dims)
        whole->spec.stride = draft.spec.stride;
    if (draft.spec.filter.codec)
        whole->spec.filter = draft.spec.filter;
    return 0;
}

int case_array(const char *const values[PARAM_COUNT], size_t index, struct bench_case *array,
               struct problem *problem)
{
    const char *given[PARAM_COUNT];
    struct bench_case whole = {0};
    enum param_id blamed;
    for (int id = 0; id < PARAM_COUNT; id++)
        given[id] = *(whole.values[id] = values[id]) ? values[id] : NULL;
    struct draft draft = {given,
                          &(struct case_context){0},
                          &whole,
                          .blamed = &blamed,
                          .problem = problem,
                          .workload = workload_find(values[PARAM_WORKLOAD])};
    const struct workload_array *written = &draft.workload->arrays[index];
    if (store_all(values, &draft.spec, problem) || resolve_array(&draft, written, false, array) ||
        store(PARAM_SHAPE, array->values[PARAM_SHAPE], &draft.spec, NULL, problem))
        return -1;
    scale_shape(written, size_max(draft.spec.scale, 1), &draft.spec.shape);
    array->values[PARAM_SHAPE] = intern(shape_format(&draft.spec.shape).text);
    array->values[PARAM_WORKLOAD] = array->values[PARAM_SCALE] = intern("");
    return 0;
}

/* The caller frees `spec->arrays`, also after a failure. */
static int make_spec(const char *const values[PARAM_COUNT], struct spec *spec,
                     struct problem *problem)
{
    if (store_all(values, spec, problem))
        return -1;
    const struct workload *workload = workload_find(spec->workload);
    if (!workload)
        return spec->workload ? FAIL(problem, "the workload %s is unknown", spec->workload) : 0;
    struct spec *arrays = xcalloc(workload->count, sizeof *arrays);
    spec->arrays = arrays;
    spec->array_count = (int64_t)workload->count;
    for (size_t i = 0; i < workload->count; i++) {
        struct bench_case array;
        if (case_array(values, i, &array, problem) || store_all(array.values, &arrays[i], problem))
            return -1;
        arrays[i].name = workload->arrays[i].name;
    }
    return 0;
}

static int check_placement(const struct spec *spec, struct problem *skip)
{
    if (spec->nodes > spec->ranks)
        return FAIL_AS(skip, STATUS_IMPOSSIBLE, "%" PRId64 " nodes need at least as many ranks",
                       spec->nodes);
    if (spec->nodes && spec->ranks_per_node &&
        divide_up(spec->ranks, spec->ranks_per_node) != spec->nodes)
        return FAIL_AS(skip, STATUS_IMPOSSIBLE,
                       "%" PRId64 " ranks at %" PRId64 " a node do not make %" PRId64 " nodes",
                       spec->ranks, spec->ranks_per_node, spec->nodes);
    return 0;
}

static int judge(struct draft *draft)
{
    struct spec spec;
    struct footprint footprint = {0};
    int result = make_spec(draft->resolved->values, &spec, draft->problem);
    if (result == 0 && !draft->skip.status && check_placement(&spec, &draft->skip) == 0)
        spec.kernel->estimate(&spec, &footprint, &draft->skip);
    free((void *)spec.arrays);
    enum param_id sized = *draft->blamed = draft->workload ? PARAM_WORKLOAD : PARAM_SHAPE;
    if (size_max(footprint.pass_bytes, footprint.file.total) == SIZE_OVERFLOW)
        return FAIL(draft->problem, "the arrays of %s %s have 2^63 bytes or more",
                    params[sized].name, draft->resolved->values[sized]);
    draft->resolved->pass_bytes = footprint.pass_bytes;
    draft->resolved->status = draft->skip.status;
    draft->resolved->reason = intern(draft->skip.text);
    return result;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(params[*(const int *)a].name, params[*(const int *)b].name);
}

/* A map or a recording counts by its content, wherever it lies. */
static const char *identity_of(enum param_id id, const char *const values[PARAM_COUNT])
{
    const char *value = values[id];
    const char *reference = map_file_reference(id, value);
    const struct decomp_map *map;
    const struct replay_index *index;
    if (id == PARAM_RECORDING && replay_index_find(value, &index, &(struct problem){0}) == 0)
        return intern_format("%016" PRIx64, index->hash);
    if (!reference || decomp_map_describe(reference, &map, &(struct problem){0}))
        return value;
    bool as_listed = !map->reversible || !*values[PARAM_SHAPE] ||
                     equal(values[PARAM_SHAPE], shape_format(&map->shape).text);
    return intern_format("map:%016" PRIx64, as_listed ? map->hash : map->c_hash);
}

/* Adds the values of an array, those of the case, or both: by name and without defaults, so that
 * neither a new parameter nor a new order changes an id. A map's order shows in the shape. */
static void add_identity(const char *const values[PARAM_COUNT], bool of_array, bool of_case,
                         struct text *identity)
{
    int ids[PARAM_COUNT];
    size_t count = 0;
    for (int id = 0; id < PARAM_COUNT; id++)
        if ((params[id].flags & PARAM_ARRAY ? of_array : of_case) && id != PARAM_WORKLOAD &&
            id != PARAM_MAP_ORDER && *values[id] && !equal(values[id], params[id].default_value))
            ids[count++] = id;
    qsort(ids, count, sizeof *ids, by_name);
    for (size_t i = 0; i < count; i++)
        mapping_add(identity, params[ids[i]].name, identity_of(ids[i], values));
}

/* The case shows a value that its arrays share, or that it gave to those to which it applies. Given
 * back to the arrays, either changes nothing. */
static int resolve_arrays(struct draft *draft, struct text *identity)
{
    const char *shown[PARAM_COUNT] = {0}, *none = intern("");
    for (size_t i = 0; i < draft->workload->count; i++) {
        struct bench_case array;
        if (resolve_array(draft, &draft->workload->arrays[i], true, &array))
            return -1;
        mapping_add(identity, "array", draft->workload->arrays[i].name);
        add_identity(array.values, true, false, identity);
        for (int id = 0; id < PARAM_COUNT; id++)
            if (!shown[id] || (shown[id] != array.values[id] && !draft->given[id]))
                shown[id] = shown[id] ? none : array.values[id];
            else if (shown[id] != array.values[id])
                shown[id] = draft->resolved->values[id];
    }
    empty_meaningless(draft, 0);
    for (int id = 0; id < PARAM_COUNT; id++)
        if (params[id].flags & PARAM_ARRAY)
            draft->resolved->values[id] = shown[id];
    const struct spec *spec = &draft->spec;
    if (!kernel_has(spec, KERNEL_WORKLOADS))
        problem_set(&draft->skip, STATUS_IMPOSSIBLE, "%s takes one shape, not a workload",
                    spec->kernel->name);
    else if (*draft->resolved->values[PARAM_SOURCE])
        problem_set(&draft->skip, STATUS_IMPOSSIBLE, "a case has a source or a workload, not both");
    return 0;
}

static int resolve_one_array(struct draft *draft)
{
    if (look_at_files(draft) || imply_for_array(draft))
        return -1;
    empty_meaningless(draft, 0);
    return 0;
}

int case_resolve(const char *const given[PARAM_COUNT], const struct case_context *context,
                 struct bench_case *resolved, enum param_id *blamed, struct problem *problem)
{
    const struct workload *workload = workload_find(given[PARAM_WORKLOAD]);
    const char *merged[PARAM_COUNT];
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *own = workload ? workload->values[id] : NULL;
        bool both = own && given[id] && params[id].flags & PARAM_MAPPING;
        merged[id] = both ? mapping_overlay(own, given[id]) : given[id] ? given[id] : own;
    }
    struct draft draft = {
        merged, context, resolved, .blamed = blamed, .problem = problem, .workload = workload};
    struct text identity = {0};
    *resolved = (struct bench_case){0};
    bool failed = set_given(&draft, 0) || look_at_recording(&draft) || resolve_ranks(&draft) ||
                  check_contradictions(&draft) || imply_for_case(&draft) ||
                  (workload ? resolve_arrays(&draft, &identity) : resolve_one_array(&draft));
    if (!failed) {
        add_identity(resolved->values, !workload, true, &identity);
        snprintf(resolved->id, sizeof resolved->id, "c%016" PRIx64,
                 hash_bytes(text_string(&identity), identity.length));
    }
    text_free(&identity);
    return failed ? -1 : judge(&draft);
}

bool case_has(const struct bench_case *resolved, enum param_id id)
{
    const struct workload *workload = workload_find(resolved->values[PARAM_WORKLOAD]);
    const char *usual = workload ? workload_default(workload, id) : params[id].default_value;
    return *resolved->values[id] && !equal(resolved->values[id], usual);
}

bool case_needs(const struct bench_case *resolved, enum param_id id)
{
    const struct workload *workload = workload_find(resolved->values[PARAM_WORKLOAD]);
    if (workload_gives(workload, id))
        return case_has(resolved, id);
    /* Left out, the file's chunks would imply their layout. */
    if (id == PARAM_LAYOUT && equal(resolved->values[id], "contiguous"))
        return workload_gives(workload, PARAM_CHUNK);
    return case_has(resolved, id) && !case_is_implied(resolved, id);
}

double passes_in_sample(const char *const values[PARAM_COUNT])
{
    return fmax(1, strtod(values[PARAM_ITERATIONS], NULL));
}

bool moves_part_of_file(const char *const values[PARAM_COUNT])
{
    return *values[PARAM_ITERATIONS] ||
           (*values[PARAM_PIECE] && !equal(values[PARAM_PIECE], params[PARAM_PIECE].default_value));
}

bool case_is_implied(const struct bench_case *resolved, enum param_id id)
{
    const char *const *values = resolved->values;
    return (id == PARAM_WRITE_RANKS && values[id] == values[PARAM_RANKS]) ||
           (id == PARAM_WRITE_DECOMP && values[id] == values[PARAM_DECOMP]) ||
           (id == PARAM_LAYOUT && *values[PARAM_CHUNK] &&
            !equal(values[PARAM_CHUNK], params[PARAM_CHUNK].default_value));
}

/* Specs are copied freely and never freed, so a case's arrays are made once and kept. */
int case_to_spec(const char *const values[PARAM_COUNT], struct spec *spec, struct problem *problem)
{
    static struct map places;
    static struct spec *kept;
    static size_t kept_count;
    if (!*values[PARAM_WORKLOAD])
        return store_all(values, spec, problem);
    struct text key = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        mapping_add(&key, params[id].name, values[id]);
    size_t place;
    int result = 0;
    if (map_find(&places, key.data, &place)) {
        *spec = kept[place];
    } else if ((result = make_spec(values, spec, problem)) == 0) {
        map_add(&places, key.data, kept_count);
        *APPEND(kept, kept_count) = *spec;
    } else {
        free((void *)spec->arrays);
    }
    text_free(&key);
    return result;
}
