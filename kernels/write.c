/* Creates a file and writes every array into it. */
#include "base/memory.h"
#include "kernels/dataset/dataset.h"

static int estimate(const struct spec *spec, struct footprint *footprint, struct problem *problem)
{
    return dataset_estimate(spec, spec_arrays(spec), footprint, problem);
}

static int prepare(struct job *job)
{
    job->state = xcalloc(1, sizeof(struct dataset));
    return dataset_create(job->state, job, job->spec, "", true, spec_arrays(job->spec));
}

static int before_sample(struct job *job)
{
    return dataset_remove_file(job->state);
}

static int verify(struct job *job)
{
    return dataset_verify_file(job->state);
}

const struct kernel kernel_write = {
    .name = "write",
    .flags = KERNEL_FILES | KERNEL_WRITES,
    .estimate = estimate,
    .prepare = prepare,
    .before_sample = before_sample,
    .pass = dataset_kernel_pass,
    .after_sample = dataset_kernel_audit,
    .verify = verify,
    .release = dataset_kernel_release,
};
