/* Turns a transfer's slabs, or its stretch of an MPI file view, into runs. */
#ifndef BENCH_TOOLS_RECORD_RUNS_H
#define BENCH_TOOLS_RECORD_RUNS_H

#include "bench/tools/record/trace.h"
#include "kernels/model/region.h"

/* Before the transfer's shift. */
struct slab_bounds {
    int dims;
    int64_t elements, low[NOTES_MAX_DIMS], high[NOTES_MAX_DIMS];
};

/* NULL if the region is not made of slabs with that many axes. */
const struct slab_bounds *slab_bounds(struct trace *trace, struct noted_region *region, int dims);

/* The transfers that make up one record of one variable, and the array in which they lie. */
struct field {
    const struct noted_transfer *transfers;
    size_t count;
    bool raw;
    int64_t origin; /* the array's first byte in a raw file, or its first index on the shift axis */
    int64_t scale;  /* raw: bytes in an element. Otherwise: elements in one of the program's */
    int dims, shift_axis;
    int64_t size[NOTES_MAX_DIMS];
    int64_t elements;
};

/* If each transfer is one slab of every n-th element, sets `stride` for each axis and returns the
 * blocks that they span, which the caller frees. Otherwise NULL. */
struct noted_transfer *field_blocks(struct trace *trace, const struct field *field,
                                    int64_t *stride);

typedef void flat_visitor(struct flat_run run, void *argument);

/* Fails if a run lies outside the array or splits an element, or if the trace's steps run out. */
int field_visit(struct trace *trace, const struct field *field,
                const struct noted_transfer *transfer, flat_visitor *visit, void *argument);

/* Where in the file the byte at `position` of the transfer's view lies, or -1. */
int64_t view_locate(struct trace *trace, const struct noted_transfer *transfer, int64_t position);

#endif
