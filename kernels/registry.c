#include "kernels/kernel.h"

extern const struct kernel kernel_write, kernel_read, kernel_alltoallw, kernel_churn,
    kernel_interleave, kernel_hazard, kernel_program;

const struct kernel *const kernels[] = {
    &kernel_write,      &kernel_read,   &kernel_alltoallw, &kernel_churn,
    &kernel_interleave, &kernel_hazard, &kernel_program,   NULL,
};
