#include "kernels/kernel.h"

extern const struct kernel kernel_write, kernel_read, kernel_alltoallw, kernel_churn,
    kernel_interleave;

const struct kernel *const kernels[] = {
    &kernel_write, &kernel_read, &kernel_alltoallw, &kernel_churn, &kernel_interleave, NULL,
};

const struct kernel *kernel_find(const char *name)
{
    const struct kernel *const *kernel = kernels;
    while (*kernel && !equal((*kernel)->name, name))
        kernel++;
    return *kernel;
}
