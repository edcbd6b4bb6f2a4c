/* What is measured. A new kernel is a file with one of these tables, a line in registry.c and a
 * line in meson.build. */
#ifndef KERNELS_KERNEL_H
#define KERNELS_KERNEL_H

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
    KERNEL_WORKLOADS = 256,    /* takes a list of unlike arrays */
    KERNEL_SOURCE = 512,       /* can read a variable of the user's own file */
    KERNEL_OWN_CALLS = 1024,   /* calls MPI-IO on a target by itself: it has no array and no API */
    KERNEL_HAZARDS = 2048, /* runs a hazard; wrong data is expected, and does not end the launch */
    KERNEL_COPIES = 4096,  /* copies a file for each rank from another target, with no API */
    KERNEL_REPLAYS = 8192, /* makes the calls of a `recording` */
};

/* Functions that take a context are collective. Only `pass` is timed. */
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
