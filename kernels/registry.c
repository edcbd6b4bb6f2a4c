#include "kernels/kernel.h"

extern const struct kernel kernel_write, kernel_read, kernel_alltoallw, kernel_churn,
    kernel_interleave, kernel_hazard, kernel_program, kernel_copy;

const struct kernel *const kernels[] = {
    &kernel_write,  &kernel_read,    &kernel_alltoallw, &kernel_churn, &kernel_interleave,
    &kernel_hazard, &kernel_program, &kernel_copy,      NULL,
};
