/* Moves an array from one set of boxes to another with MPI_Alltoallw over subarray types. */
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

/* Not collective. `from` and `to` have a box for each rank of `comm`. With `skip_self`, the caller
 * copies the part that stays on this rank. */
int exchange_create(struct exchange *exchange, MPI_Comm comm, enum dtype dtype,
                    const struct box *from, const struct box *to, bool skip_self,
                    struct problem *problem);
/* Collective. */
int exchange_run(const struct exchange *exchange, const void *source, void *destination,
                 struct problem *problem);
int exchange_run_nonblocking(const struct exchange *exchange, const void *source, void *destination,
                             struct problem *problem);
/* Does nothing to a zeroed exchange. */
int exchange_free(struct exchange *exchange, struct problem *problem);

#endif
