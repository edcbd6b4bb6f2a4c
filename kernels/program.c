/* The user's own program. `bench try` starts it in place of workers, so it has no passes. */
#include "kernels/kernel.h"

static int estimate(const struct spec *spec, struct footprint *footprint, struct problem *problem)
{
    (void)spec, (void)problem;
    *footprint = (struct footprint){0};
    return 0;
}

const struct kernel kernel_program = {
    .name = "program",
    .flags = KERNEL_OWN_CALLS,
    .estimate = estimate,
};
