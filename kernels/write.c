/* Creates a file and writes every array into it. */
#include "kernels/base/memory.h"
#include "kernels/dataset/dataset.h"
#include "kernels/kernel.h"

static int estimate(const struct spec *spec, struct footprint *footprint, struct problem *problem)
{
    return dataset_estimate(spec, DATASET_WRITE, ALL_VARIABLES, footprint, problem);
}

static int prepare(struct kernel_context *context)
{
    context->state = xcalloc(1, sizeof(struct dataset));
    if (dataset_create(context->state, context, context->spec, "", DATASET_WRITE, ALL_VARIABLES))
        return -1;
    return dataset_confirm_direct(context->state);
}

static int before_sample(struct kernel_context *context)
{
    return dataset_remove_file(context->state);
}

static int verify(struct kernel_context *context)
{
    return dataset_verify_file(context->state);
}

const struct kernel kernel_write = {
    .name = "write",
    .flags = KERNEL_FILES | KERNEL_WRITES | KERNEL_WORKLOADS,
    .estimate = estimate,
    .prepare = prepare,
    .before_sample = before_sample,
    .pass = dataset_kernel_pass,
    .after_sample = dataset_kernel_check_storage,
    .verify = verify,
    .release = dataset_kernel_release,
};
