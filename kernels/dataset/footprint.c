#include "kernels/dataset/dataset.h"

static bool is_restart(const struct spec *spec, const struct shape *grid,
                       const struct shape *writers)
{
    return spec->write_ranks && !shape_equal(grid, writers);
}

static int check_chunk(const struct spec *spec, const struct shape *shape,
                       const struct shape *block, struct problem *problem)
{
    const struct shape *chunk = spec->chunk.kind == CHUNK_RANK ? block : &spec->chunk.shape;
    if (spec->chunk.kind == CHUNK_SHAPE && chunk->dims != shape->dims)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "the chunk has %d dimensions and the shape has %d", chunk->dims,
                       shape->dims);
    if (!spec->filter.codec)
        return 0;
    struct shape clipped = shape_clip(chunk, shape);
    int64_t size = dtype_bytes(spec->dtype);
    if (spec->chunk.kind == CHUNK_AUTO) { /* not chosen yet: the smallest that could serve */
        clipped = shape_of_ones(shape->dims);
        filter_widen_chunk(&spec->filter, shape, &clipped);
    }
    int64_t bytes = size_mul(shape_elements(&clipped), size);
    return filter_check(&spec->filter, spec->dtype, bytes, spec->api->flags & API_HDF5, problem);
}

int dataset_estimate(const struct spec *spec, unsigned use, int64_t arrays_held,
                     struct footprint *footprint, struct problem *problem)
{
    struct shape shape, grid, writers;
    if (spec_geometry(spec, &shape, &grid, problem) || writer_grid(spec, &writers, problem) ||
        pattern_fits(&spec->pattern, spec->dtype, problem) ||
        api_check(spec, use & DATASET_WRITE, problem))
        return -1;
    if (is_restart(spec, &grid, &writers) && spec->files >= FILES_PER_NODE)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "a restart with another decomposition needs a shared file");
    struct box block = grid_block(&grid, &shape, 0), written = grid_block(&writers, &shape, 0);
    if (check_chunk(spec, &shape, &written.shape, problem))
        return -1;

    struct amount array = amount_of_array(&shape, &grid, spec->dtype);
    footprint->pass_bytes = size_mul(size_mul(array.total, arrays_held), spec_copies(spec));
    struct amount gap = {spec->alignment, spec->alignment};
    footprint->file =
        amount_times(amount_times(amount_plus(array, gap), spec_arrays(spec)), spec_copies(spec));

    footprint->memory = amount_times(array, arrays_held);
    if (use & DATASET_WRITE) {
        int64_t row = array.largest / block.shape.size[0];
        struct amount rows = {size_mul(row, spec->ranks), row};
        footprint->memory =
            amount_plus(footprint->memory,
                        amount_times(amount_times(rows, spec_copies(spec) - 1), arrays_held));
    }
    /* Filtering holds a call's chunks raw and packed; quantizing copies a call's values. */
    int64_t copies = (spec->filter.codec ? 2 : 0) + (spec->quantize.method ? 1 : 0);
    int64_t steps = spec->chunk.kind == CHUNK_RANK ? 1 : size_max(spec->steps, 1);
    struct amount call = {array.total / steps, array.largest / steps};
    footprint->memory = amount_plus(footprint->memory, amount_times(call, copies));
    return 0;
}
