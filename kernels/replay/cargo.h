/* The memory of one replayed read or write: it is filled before the call, or checked after it. */
#ifndef KERNELS_REPLAY_CARGO_H
#define KERNELS_REPLAY_CARGO_H

#include "kernels/replay/playhead.h"

/* Starts zeroed, and keeps its pages from call to call. */
struct cargo {
    void *address; /* for the call; the type's displacements lead from it into the mapping */
    unsigned char *mapping;
    int64_t mapped_bytes;

    /* Of the call, which may end long after the playhead has moved on. */
    struct typemap *memory, *filetype;
    int64_t displacement, position;
    int64_t bytes;      /* to be checked */
    int64_t file_bytes; /* what lies past them was not there to be read */
    size_t file;
    bool by_mpiio, file_alone;
};

/* For the playhead's latest call, whose data lies in memory as `memory` says. */
int cargo_load(struct cargo *cargo, const struct playhead *playhead, struct typemap *memory);
/* After a read. Notes wrong data in the context. */
void cargo_check(const struct cargo *cargo, const struct playhead *playhead);
void cargo_free(struct cargo *cargo);

#endif
