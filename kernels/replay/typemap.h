/* A recorded datatype, and where its bytes lie. This is worked out without MPI, so that a file can
 * be checked by other means than the library that wrote it. */
#ifndef KERNELS_REPLAY_TYPEMAP_H
#define KERNELS_REPLAY_TYPEMAP_H

#include "kernels/base/problem.h"
#include "kernels/replay/calls.h"

#include <stddef.h>

/* No size or displacement is larger, so that a few of them can be added without a check. */
#define FARTHEST_BYTE (INT64_C(1) << 56)

/* `length` copies of a type, one extent apart. */
struct type_block {
    int64_t at, length;
    int64_t before; /* bytes of data in the blocks before it */
    struct typemap *type;
};

/* Never changes once it is made. */
struct typemap {
    int64_t references;
    int depth;

    enum type_kind kind;
    int64_t size, lower, extent;
    int64_t *arguments; /* of the constructor, without its datatypes */
    size_t argument_count;
    struct typemap **parts; /* those datatypes */
    size_t part_count;

    /* The blocks that have data, all of them `repeats` times and `stride` bytes apart. */
    struct type_block *blocks;
    size_t block_count;
    int64_t repeats, stride;
    int64_t first, past; /* the bounds of the data */
    bool dense;          /* the data is one run, in order */
    bool ascending;      /* each byte lies after the one before */
};

/* From the numbers of a CALLS_TYPE after its slot. `slots` has CALLS_TYPES entries. */
int typemap_create(const int64_t *numbers, size_t count, struct typemap *const *slots,
                   struct typemap **type, struct problem *problem);
struct typemap *typemap_keep(struct typemap *type);
void typemap_release(struct typemap *type); /* takes NULL */

/* The bounds of the data in `count` copies. False if they lie past FARTHEST_BYTE. */
bool typemap_bounds(const struct typemap *type, int64_t count, int64_t *first, int64_t *past);

/* Visits `bytes` of the data from `skip` on, in copies of the type that start at `origin`. The
 * caller has checked their bounds. */
typedef void run_visitor(void *argument, int64_t at, int64_t bytes);
void typemap_walk(const struct typemap *type, int64_t origin, int64_t skip, int64_t bytes,
                  run_visitor *visit, void *argument);

/* Whether two bytes of `count` copies have one place, as when HDF5 fills chunks from one buffer. */
bool typemap_overlaps(const struct typemap *type, int64_t count);

/* For memory. A type of addresses may span the program's whole address space, so this yields one
 * whose blocks lie near each other. Any other is yielded as it is. Release the result. */
struct typemap *typemap_gathered(struct typemap *type);

#endif
