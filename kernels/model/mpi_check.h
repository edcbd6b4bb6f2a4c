/* Turns MPI's return codes into problems. */
#ifndef KERNELS_MODEL_MPI_CHECK_H
#define KERNELS_MODEL_MPI_CHECK_H

#include "kernels/base/problem.h"

#include <mpi.h>

/* `call` is source text: the message keeps the function's name. */
void mpi_describe(struct problem *problem, int code, const char *call);

static inline int mpi_check(struct problem *problem, int code, const char *call)
{
    if (code == MPI_SUCCESS)
        return 0;
    mpi_describe(problem, code, call);
    return -1;
}

#define MPI_CHECK(problem, call) mpi_check(problem, call, #call)

/* Returns -1 from the calling function when the call fails. */
#define MPI_TRY(problem, call)               \
    do {                                     \
        if (mpi_check(problem, call, #call)) \
            return -1;                       \
    } while (0)

#endif
