/* What is measured. A new kernel is a file with one of these tables, a line in registry.c and a
 * line in meson.build. */
#ifndef KERNELS_KERNEL_H
#define KERNELS_KERNEL_H

#include "kernels/base/checked.h"
#include "kernels/dataset/context.h"

/* These decide which parameters apply. */
enum kernel_flag {
    KERNEL_FILES = 1,          /* works on files, through an API */
    KERNEL_WRITES = 2,         /* a pass writes the whole file */
    KERNEL_READS = 4,          /* a pass reads the whole file */
    KERNEL_ITERATES = 8,       /* many passes make a sample; watched for leaks; launched alone */
    KERNEL_REDISTRIBUTES = 16, /* moves the array to another decomposition */
    KERNEL_REOPENS = 32,       /* a pass opens the file and reads what `churn_read` says */
    KERNEL_SERIAL_ALONE = 64,  /* one rank uses the library's serial open */
    KERNEL_VERIFY_EACH = 128,  /* every watched pass is verified */
};

/* Bytes, over all ranks and for the rank that has the most. */
struct amount {
    int64_t total, largest;
};

static inline struct amount amount_times(struct amount amount, int64_t factor)
{
    return (struct amount){size_mul(amount.total, factor), size_mul(amount.largest, factor)};
}

static inline struct amount amount_plus(struct amount a, struct amount b)
{
    return (struct amount){size_add(a.total, b.total), size_add(a.largest, b.largest)};
}

/* The whole array, and its largest block. */
static inline struct amount amount_of_array(const struct shape *shape, const struct shape *grid,
                                            enum dtype dtype)
{
    struct box block = grid_block(grid, shape, 0);
    return amount_times((struct amount){shape_elements(shape), box_elements(&block)},
                        dtype_bytes(dtype));
}

struct footprint {
    int64_t pass_bytes;
    struct amount memory; /* buffers, ours and the library's */
    struct amount file;
};

/* Functions that take a job are collective. Only `pass` is timed. */
struct kernel {
    const char *name;
    unsigned flags;
    const char *iterations; /* the default */
    /* Fails with a skip status for a case that cannot run. Needs no MPI. */
    int (*estimate)(const struct spec *spec, struct footprint *footprint, struct problem *problem);
    int (*prepare)(struct kernel_context *context);
    int (*before_sample)(struct kernel_context *context);
    int (*pass)(struct kernel_context *context);
    int (*after_sample)(struct kernel_context *context); /* may be NULL */
    int (*verify)(struct kernel_context *context);
    int (*release)(struct kernel_context *context); /* leaves the files to the harness */
};

/* Ends with NULL. */
extern const struct kernel *const kernels[];

#endif
