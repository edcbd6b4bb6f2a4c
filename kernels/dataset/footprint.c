/* Whether a case can run, and what it needs, without MPI and without holding any of it. */
#include "kernels/dataset/dataset.h"
#include "kernels/model/convert.h"

#include <inttypes.h>

static int check_chunk(const struct array *array, struct problem *problem)
{
    const struct spec *spec = array->spec;
    const struct shape *shape = &array->partition.shape;
    struct partition writers;
    if (array_writers(array, &writers, problem))
        return -1;
    struct shape chunk =
        spec->chunk.kind == CHUNK_RANK ? partition_block(&writers, 0).shape : spec->chunk.shape;
    if (spec->chunk.kind == CHUNK_SHAPE && chunk.dims != shape->dims)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "the chunk has %d dimensions and the shape has %d", chunk.dims, shape->dims);
    if (!spec->filter.codec)
        return 0;
    chunk = shape_clip(&chunk, shape);
    if (spec->chunk.kind == CHUNK_AUTO) { /* not chosen yet: the smallest that could serve */
        chunk = shape_of_ones(shape->dims);
        filter_widen_chunk(&spec->filter, shape, &chunk);
    }
    int64_t bytes = size_mul(shape_elements(&chunk), dtype_bytes(spec->dtype));
    return filter_check(&spec->filter, spec->dtype, bytes, spec->api->flags & API_HDF5, problem);
}

static int check_array(const struct array *array, struct problem *problem)
{
    const struct spec *spec = array->spec;
    enum dtype values = dtype_common(spec->dtype, spec_memory_dtype(spec));
    if (spec->files.count > spec->ranks)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%" PRId64 " files need at least as many ranks",
                       spec->files.count);
    if (api_check(spec, array->writing, problem) || pattern_fits(&spec->pattern, values, problem) ||
        (spec->files.kind >= FILES_PER_NODE &&
         array_check_unshared(array, STATUS_IMPOSSIBLE, "a shared file", problem)))
        return -1;
    return check_chunk(array, problem);
}

/* One record of one variable, in all files and in the largest rank's share of them. */
static struct amount stored_bytes(const struct array *array)
{
    const struct spec *spec = array->spec;
    int64_t whole = shape_elements(&array->partition.shape);
    struct amount elements = {whole, array_elements(array, 0)};
    if (spec_has_runs(spec))
        elements = (struct amount){size_mul(whole, spec->files.kind == FILES_PER_RANK
                                                       ? spec->ranks
                                                       : size_max(spec->files.count, 1)),
                                   whole};
    return amount_times(elements, dtype_bytes(spec->dtype));
}

/* HDF5 lists each chunk in an index, which can outweigh small records. */
static struct amount index_bytes(const struct array *array)
{
    enum { BYTES_FOR_A_CHUNK = 128 };
    const struct spec *spec = array->spec;
    int64_t chunks = spec->chunk.kind == CHUNK_SHAPE ? 1 : spec->ranks;
    for (int axis = 0; spec->chunk.kind == CHUNK_SHAPE && axis < spec->chunk.shape.dims; axis++)
        chunks = size_mul(
            chunks, divide_up(array->partition.shape.size[axis], spec->chunk.shape.size[axis]));
    int64_t bytes = spec->api->flags & API_HDF5 ? size_mul(chunks, BYTES_FOR_A_CHUNK) : 0;
    return amount_times((struct amount){bytes, divide_up(bytes, spec->ranks)},
                        spec_variables(spec));
}

/* Filtering holds a call's chunks raw and packed; quantizing, converting and leaving out a halo
 * copy a call's values. */
static struct amount call_memory(const struct array *array)
{
    const struct spec *spec = array->spec;
    int64_t copies = (spec->filter.codec ? 2 : 0) + (spec->quantize.method ? 1 : 0) +
                     (spec->halo || spec_memory_dtype(spec) != spec->dtype);
    int64_t steps = spec->chunk.kind == CHUNK_RANK ? 1 : size_max(spec->steps, 1);
    struct amount block = {stored_bytes(array).total,
                           size_mul(array_elements(array, 0), dtype_bytes(spec->dtype))};
    return amount_times((struct amount){block.total / steps, block.largest / steps}, copies);
}

int dataset_estimate(const struct spec *spec, unsigned use, int64_t variables,
                     struct footprint *footprint, struct problem *problem)
{
    *footprint = (struct footprint){0};
    bool open_ended = spec->stonewall_s > 0 && use & DATASET_WRITE;
    int64_t records = 1;
    struct amount call = {0, 0}, gap = {spec->alignment, spec->alignment};
    for (int64_t i = 0; i < spec_array_count(spec); i++) {
        const struct spec *entry = spec_array(spec, i);
        struct array array;
        if (array_plan(&array, entry, use & DATASET_WRITE, problem) ||
            check_array(&array, problem)) {
            if (entry->name)
                problem_prefix(problem, "array %s: ", entry->name);
            return -1;
        }
        if (spec->api->flags & API_RAW &&
            !entry->filter.codec != !spec_array(spec, 0)->filter.codec)
            return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%s filters all arrays of a file, or none",
                           spec->api->name);
        int64_t moved = size_min(variables, spec_variables(entry));
        variables -= moved;
        records = size_max(records, entry->records);
        footprint->pass_bytes =
            size_add(footprint->pass_bytes,
                     size_mul(size_mul(array_pass_bytes(&array), moved), spec_copies(entry)));
        footprint->memory = amount_plus(amount_plus(footprint->memory, array_run_memory(&array)),
                                        amount_times(array_buffer_memory(&array), moved));
        struct amount record =
            amount_times(amount_plus(stored_bytes(&array), gap), spec_variables(entry));
        if (!spec->source)
            footprint->file = amount_plus(
                footprint->file, amount_times(record, open_ended ? 1 : spec_copies(entry)));
        if (open_ended && entry->records > 1)
            footprint->record =
                amount_plus(footprint->record, amount_plus(record, index_bytes(&array)));
        if (call_memory(&array).total > call.total)
            call = call_memory(&array);
    }
    int64_t history = open_ended ? 0 : size_mul(spec->redefine, records);
    footprint->file.total = size_add(footprint->file.total, history + spec->header_room);
    footprint->record.total += footprint->record.total ? spec->redefine : 0;
    footprint->memory = amount_plus(footprint->memory, call);
    return 0;
}
