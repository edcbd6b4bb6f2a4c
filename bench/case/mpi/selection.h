/* What really ran: the components that the library selected, held against those asked for. */
#ifndef BENCH_CASE_MPI_SELECTION_H
#define BENCH_CASE_MPI_SELECTION_H

#include "bench/case/mpi/flavour.h"
#include "kernels/base/warning.h"

#define UNVERIFIED "unverified" /* a component whose selection was not seen */

/* Interned, or NULL where the case has none. */
struct components_used {
    const char *io, *pml, *btl, *fcoll, *transport;
};

/* Whether the case's data goes through the collective algorithms of `io`, ompio or romio. */
bool uses_collective_buffering(const struct spec *spec, const char *io);
/* `values` are the case's, and `driver` is its driver_used or NULL. Fails if the library selected
 * another component than was asked for, and adds a warning for each choice that had no effect. Sets
 * `used` also when it fails. */
int selection_check(const struct components_seen *seen, const char *const *values,
                    const char *driver, struct components_used *used, struct warnings *warnings,
                    struct problem *problem);

#endif
