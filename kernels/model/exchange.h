/* Exchanges between all ranks: of elements, by MPI_Alltoallw, and of lists of runs. */
#ifndef KERNELS_MODEL_EXCHANGE_H
#define KERNELS_MODEL_EXCHANGE_H

#include "kernels/model/datatype.h"

struct exchange_side {
    int *counts;
    MPI_Datatype *types;
};

struct exchange {
    MPI_Comm comm;
    int ranks;
    int *zeros; /* the types hold the displacements */
    struct exchange_side send, receive;
};

/* Not collective. The caller gives each side its counts and types: 0, or one of a derived type. */
void exchange_allocate(struct exchange *exchange, MPI_Comm comm, int ranks);
/* The same with subarray types. `from` and `to` have a box for each rank of `comm`. */
int exchange_create(struct exchange *exchange, MPI_Comm comm, enum dtype dtype,
                    const struct box *from, const struct box *to, struct problem *problem);
/* Collective. */
int exchange_run(const struct exchange *exchange, const void *source, void *destination,
                 struct problem *problem);
int exchange_run_nonblocking(const struct exchange *exchange, const void *source, void *destination,
                             struct problem *problem);
/* Does nothing to a zeroed exchange. */
int exchange_free(struct exchange *exchange, struct problem *problem);

/* Collective. Sends each rank `counts` runs from `starts` on. Both then describe `*received`, which
 * the caller frees. */
int runs_exchange(const struct flat_run *runs, int *counts, int *starts, MPI_Comm comm,
                  struct flat_run **received, struct problem *problem);

#endif
