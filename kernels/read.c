/* Reads every array of a file that an untimed writer made, or a variable of the user's file. */
#include "kernels/base/memory.h"
#include "kernels/dataset/dataset.h"
#include "kernels/kernel.h"

static int estimate(const struct spec *spec, struct footprint *footprint, struct problem *problem)
{
    return dataset_estimate(spec, 0, ALL_VARIABLES, footprint, problem);
}

static int prepare(struct kernel_context *context)
{
    context->state = xcalloc(1, sizeof(struct dataset));
    if (dataset_create(context->state, context, context->spec, "", 0, ALL_VARIABLES))
        return -1;
    return dataset_write_input(context->state) ? -1 : dataset_confirm_direct(context->state);
}

static int before_sample(struct kernel_context *context)
{
    dataset_poison(context->state);
    return dataset_set_cache(context->state);
}

/* A pass leaves only the last record in the buffers, so the others are read once more. */
static int verify(struct kernel_context *context)
{
    struct dataset *dataset = context->state;
    int64_t last = dataset->moved_records - 1;
    if (dataset_verify_buffers(dataset, LAST_RECORD))
        return -1;
    if (last == 0)
        return 0;
    if (dataset_open(dataset))
        return -1;
    for (int64_t record = 0; record < last; record++) {
        dataset_poison(dataset);
        if (dataset_move_record(dataset, record) || dataset_verify_buffers(dataset, record))
            return -1;
    }
    return dataset_close(dataset);
}

const struct kernel kernel_read = {
    .name = "read",
    .flags = KERNEL_FILES | KERNEL_READS | KERNEL_WORKLOADS | KERNEL_SOURCE,
    .estimate = estimate,
    .prepare = prepare,
    .before_sample = before_sample,
    .pass = dataset_kernel_pass,
    .after_sample = dataset_kernel_check_storage,
    .verify = verify,
    .release = dataset_kernel_release,
};
