/* Opens, reads and closes one file, over and over. */
#include "kernels/base/memory.h"
#include "kernels/dataset/dataset.h"
#include "kernels/kernel.h"

static int64_t variables_read(const struct spec *spec)
{
    if (spec->churn_read == CHURN_READ_ALL)
        return ALL_VARIABLES;
    return spec->churn_read == CHURN_READ_ONE;
}

static int estimate(const struct spec *spec, struct footprint *footprint, struct problem *problem)
{
    return dataset_estimate(spec, 0, variables_read(spec), footprint, problem);
}

static int prepare(struct kernel_context *context)
{
    context->state = xcalloc(1, sizeof(struct dataset));
    if (dataset_create(context->state, context, context->spec, "", DATASET_SERIAL_ALONE,
                       variables_read(context->spec)))
        return -1;
    return dataset_write_input(context->state);
}

static int before_sample(struct kernel_context *context)
{
    dataset_poison(context->state);
    return 0;
}

/* Earlier passes would cover up for one that stopped delivering, hence one more on poison. */
static int verify(struct kernel_context *context)
{
    if (variables_read(context->spec) == 0)
        return context->spec->source ? 0 : dataset_verify_file(context->state);
    if (dataset_verify_buffers(context->state, LAST_RECORD) || before_sample(context) ||
        dataset_pass(context->state))
        return -1;
    return dataset_verify_buffers(context->state, LAST_RECORD);
}

const struct kernel kernel_churn = {
    .name = "churn",
    .flags = KERNEL_FILES | KERNEL_ITERATES | KERNEL_REOPENS | KERNEL_SERIAL_ALONE |
             KERNEL_WORKLOADS | KERNEL_SOURCE,
    .iterations = "1000",
    .estimate = estimate,
    .prepare = prepare,
    .before_sample = before_sample,
    .pass = dataset_kernel_pass,
    .after_sample = dataset_kernel_check_storage,
    .verify = verify,
    .release = dataset_kernel_release,
};
