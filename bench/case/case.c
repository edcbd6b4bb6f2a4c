#include "bench/case/case.h"

#include "bench/case/mapping.h"
#include "kernels/api/api.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/kernel.h"

#include <inttypes.h>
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
};

static int set(struct draft *draft, enum param_id id, const char *text)
{
    *draft->blamed = id;
    return param_store(id, text, &draft->spec, &draft->resolved->values[id], draft->problem);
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

static int set_given(struct draft *draft)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *text = draft->given[id] ? draft->given[id] : params[id].default_value;
        draft->resolved->values[id] = intern("");
        if (*text && set(draft, id, text))
            return -1;
    }
    return 0;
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

static int set_implied(struct draft *draft)
{
    const struct spec *spec = &draft->spec;
    const char *const *values = draft->resolved->values;
    bool needs_chunks = spec->filter.codec || draft->given[PARAM_CHUNK] ||
                        (spec->records && applies(draft, PARAM_RECORDS) && api_has(spec, API_HDF5));
    if (!draft->given[PARAM_LAYOUT] && needs_chunks && api_has(spec, API_CHUNKS) &&
        set(draft, PARAM_LAYOUT, "chunked"))
        return -1;
    if (!spec->iterations && applies(draft, PARAM_ITERATIONS) &&
        set(draft, PARAM_ITERATIONS, spec->kernel->iterations))
        return -1;
    if (!spec->write_ranks && set(draft, PARAM_WRITE_RANKS, values[PARAM_RANKS]))
        return -1;
    if (!draft->given[PARAM_WRITE_DECOMP] && set(draft, PARAM_WRITE_DECOMP, values[PARAM_DECOMP]))
        return -1;
    *draft->blamed = PARAM_SHAPE;
    if (spec->source && !applies(draft, PARAM_SOURCE) && !spec->shape.dims)
        return FAIL(draft->problem, "a source is only for kernel: read; %s needs a shape",
                    spec->kernel->name);
    if (!spec->shape.dims && !draft->skip.status)
        return FAIL(draft->problem, "shape is missing: give one, such as shape: 4096x4096");
    return 0;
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
        char *name =
            xformat("%s%.*s", prefix, (int)strcspn(entries.items[i], "="), entries.items[i]);
        if (mapping_find(values[PARAM_ENV], name))
            problem_set(draft->problem, STATUS_ERROR, "env sets %s, and so does mca", name);
        free(name);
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

static void empty_meaningless(struct draft *draft)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (!applies(draft, id) || (params[id].flags & PARAM_STRIPING && !draft->context->striped))
            draft->resolved->values[id] = intern("");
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
    if (case_to_spec(draft->resolved->values, &spec, draft->problem))
        return -1;
    if (!draft->skip.status && check_placement(&spec, &draft->skip) == 0)
        spec.kernel->estimate(&spec, &footprint, &draft->skip);
    *draft->blamed = PARAM_SHAPE;
    if (size_max(footprint.pass_bytes, footprint.file.total) == SIZE_OVERFLOW)
        return FAIL(draft->problem, "the arrays of shape %s have 2^63 bytes or more",
                    draft->resolved->values[PARAM_SHAPE]);
    draft->resolved->pass_bytes = footprint.pass_bytes;
    draft->resolved->status = draft->skip.status;
    draft->resolved->reason = intern(draft->skip.text);
    return 0;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(params[*(const int *)a].name, params[*(const int *)b].name);
}

/* By name and without defaults, so that neither a new parameter nor a new order changes an id. */
static void compute_id(struct bench_case *resolved)
{
    int ids[PARAM_COUNT];
    size_t count = 0;
    for (int id = 0; id < PARAM_COUNT; id++)
        if (case_has(resolved, id))
            ids[count++] = id;
    qsort(ids, count, sizeof *ids, by_name);
    struct text text = {0};
    for (size_t i = 0; i < count; i++)
        mapping_add(&text, params[ids[i]].name, resolved->values[ids[i]]);
    snprintf(resolved->id, sizeof resolved->id, "c%016" PRIx64,
             hash_bytes(text_string(&text), text.length));
    text_free(&text);
}

int case_resolve(const char *const given[PARAM_COUNT], const struct case_context *context,
                 struct bench_case *resolved, enum param_id *blamed, struct problem *problem)
{
    struct draft draft = {given, context, resolved, .blamed = blamed, .problem = problem};
    *resolved = (struct bench_case){0};
    if (set_given(&draft) || resolve_ranks(&draft) || check_contradictions(&draft) ||
        look_at_user_file(&draft) || set_implied(&draft))
        return -1;
    empty_meaningless(&draft);
    compute_id(resolved);
    return judge(&draft);
}

bool case_has(const struct bench_case *resolved, enum param_id id)
{
    return *resolved->values[id] && !equal(resolved->values[id], params[id].default_value);
}

bool case_is_implied(const struct bench_case *resolved, enum param_id id)
{
    const char *const *values = resolved->values;
    return (id == PARAM_WRITE_RANKS && values[id] == values[PARAM_RANKS]) ||
           (id == PARAM_WRITE_DECOMP && values[id] == values[PARAM_DECOMP]) ||
           (id == PARAM_LAYOUT && *values[PARAM_CHUNK] &&
            !equal(values[PARAM_CHUNK], params[PARAM_CHUNK].default_value));
}

int case_to_spec(const char *const values[PARAM_COUNT], struct spec *spec, struct problem *problem)
{
    *spec = (struct spec){0};
    for (int id = 0; id < PARAM_COUNT; id++)
        if (*values[id] && param_store(id, values[id], spec, NULL, problem))
            return -1;
    return 0;
}
