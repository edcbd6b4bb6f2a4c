/* Keeps reading one file through handles that stay open, and recreates a second file of compound
 * records in between. A library that mixes up the two files' type handles corrupts one of them. */
#include "kernels/base/memory.h"
#include "kernels/dataset/dataset.h"
#include "kernels/kernel.h"

#include <stdlib.h>

struct interleave {
    struct spec output_spec;
    struct dataset input, output;
};

static struct spec output_of(const struct spec *input)
{
    struct spec output = *input;
    output.dtype = DTYPE_COMPLEX128;
    output.variables = output.records = 1;
    output.groups = 0;
    output.layout = LAYOUT_CHUNKED;
    output.access = ACCESS_COLLECTIVE;
    output.memory_dtype = (struct memory_dtype){0};
    output.quantize = (struct quantize){0};
    return output;
}

static int estimate(const struct spec *spec, struct footprint *footprint, struct problem *problem)
{
    if (!(spec->api->flags & API_HDF5))
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%s has no type handles to interleave",
                       spec->api->name);
    struct spec output = output_of(spec);
    struct footprint more;
    if (dataset_estimate(spec, 0, ALL_VARIABLES, footprint, problem) ||
        dataset_estimate(&output, DATASET_WRITE, 1, &more, problem))
        return -1;
    footprint->pass_bytes = size_add(footprint->pass_bytes, more.pass_bytes);
    footprint->memory = amount_plus(footprint->memory, more.memory);
    footprint->file = amount_plus(footprint->file, more.file);
    return 0;
}

static int prepare(struct kernel_context *context)
{
    struct interleave *own = context->state = xcalloc(1, sizeof *own);
    own->output_spec = output_of(context->spec);
    if (dataset_create(&own->input, context, context->spec, "", DATASET_SERIAL_ALONE,
                       ALL_VARIABLES) ||
        dataset_create(&own->output, context, &own->output_spec, "-records",
                       DATASET_WRITE | DATASET_SERIAL_ALONE, 1) ||
        dataset_write_input(&own->input))
        return -1;
    return dataset_open(&own->input);
}

static int before_sample(struct kernel_context *context)
{
    struct interleave *own = context->state;
    dataset_poison(&own->input);
    return 0;
}

static int pass(struct kernel_context *context)
{
    struct interleave *own = context->state;
    if (dataset_move_record(&own->input, 0))
        return -1;
    context->stage_done(context, STAGE_TRANSFER);
    return dataset_pass(&own->output);
}

static int verify(struct kernel_context *context)
{
    struct interleave *own = context->state;
    if (dataset_verify_buffers(&own->input, 0))
        return -1;
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    if (dataset_verify_file(&own->output))
        return -1;
    /* The next pass truncates the file. */
    return MPI_CHECK(&context->problem, MPI_Barrier(context->comm));
}

static int release(struct kernel_context *context)
{
    struct interleave *own = context->state;
    if (dataset_close(&own->input) || dataset_free(&own->input) || dataset_free(&own->output))
        return -1;
    free(own);
    return 0;
}

const struct kernel kernel_interleave = {
    .name = "interleave",
    .flags = KERNEL_FILES | KERNEL_ITERATES | KERNEL_SERIAL_ALONE | KERNEL_VERIFY_EACH,
    .iterations = "200",
    .estimate = estimate,
    .prepare = prepare,
    .before_sample = before_sample,
    .pass = pass,
    .verify = verify,
    .release = release,
};
