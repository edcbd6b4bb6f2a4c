#include "kernels/kernel.h"

extern const struct kernel kernel_write, kernel_read, kernel_alltoallw, kernel_churn,
    kernel_interleave, kernel_hazard, kernel_program, kernel_copy, kernel_replay;

const struct kernel *const kernels[] = {
    &kernel_write,  &kernel_read,    &kernel_alltoallw, &kernel_churn,  &kernel_interleave,
    &kernel_hazard, &kernel_program, &kernel_copy,      &kernel_replay, NULL,
};
