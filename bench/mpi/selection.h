/* Reads which components Open MPI selected from rank 0's verbose output. */
#ifndef BENCH_MPI_SELECTION_H
#define BENCH_MPI_SELECTION_H

#include "kernels/base/text.h"

/* Starts zeroed. Names are our values, interned; NULL until seen. */
struct components_seen {
    const char *pml, *io, *fcoll;
    struct strings transports;
    bool in_file; /* so a selection is fcoll's, not the pml's */
};

/* Returns true for a line of that output which tells nothing, and need not be logged. */
bool selection_read(struct components_seen *seen, const char *line);
/* "sm+tcp", or "self" alone; NULL until seen. */
const char *selection_transports(struct components_seen *seen);

#endif
