/* What fails, and from which size. */
#ifndef BENCH_VERDICT_ANSWERS_FAILURES_H
#define BENCH_VERDICT_ANSWERS_FAILURES_H

#include "bench/case/results/result_list.h"

/* The cases that failed in one way. */
struct fault {
    const struct result *smallest;
    const struct result *largest_ok; /* the next smaller case of their kind that worked, or NULL */
    const char *settings;            /* what sets them apart: "io=ompio, api=hdf5 or netcdf" */
    size_t failed, alike;            /* `alike` ran with those settings, at that size or more */
    bool sizes_differ;               /* among those and the smaller ones that worked */
    bool by_rank;                    /* it is the size of a rank's part that tells */
};

struct faults {
    struct fault *items; /* the commonest first; the caller frees them */
    size_t count;
    size_t others; /* failed cases beyond those */
};

struct faults find_faults(const struct result_list *cases);
/* Both are interned. The second names the case to start debugging from. */
const char *describe_fault(const struct fault *fault);
const char *describe_example(const struct fault *fault);

#endif
