/* From the constants of datatypes, in which MPI libraries differ, to those of recorded calls. */
#ifndef BENCH_TOOLS_RECORD_TYPE_CONSTANTS_H
#define BENCH_TOOLS_RECORD_TYPE_CONSTANTS_H

#include "kernels/replay/calls.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

static inline enum type_kind type_kind_of(int64_t combiner)
{
    static const int combiners[TYPE_KINDS] = {
        MPI_COMBINER_NAMED,    MPI_COMBINER_DUP,           MPI_COMBINER_CONTIGUOUS,
        MPI_COMBINER_VECTOR,   MPI_COMBINER_HVECTOR,       MPI_COMBINER_INDEXED,
        MPI_COMBINER_HINDEXED, MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK,
        MPI_COMBINER_STRUCT,   MPI_COMBINER_SUBARRAY,      MPI_COMBINER_DARRAY,
        MPI_COMBINER_RESIZED};
    int kind = TYPE_KINDS - 1;
    while (kind > TYPE_BASIC && combiners[kind] != combiner)
        kind--;
    return (enum type_kind)kind;
}

static inline void name_constants(enum type_kind kind, int64_t *arguments, size_t count)
{
    bool dealt = kind == TYPE_DARRAY && count > 4 && arguments[2] == (int64_t)(count - 4) / 4;
    if ((kind == TYPE_SUBARRAY && count) || dealt)
        arguments[count - 1] = arguments[count - 1] == MPI_ORDER_C ? AXES_C : AXES_FORTRAN;
    for (int64_t axis = 0; dealt && axis < arguments[2]; axis++) {
        int64_t *how = &arguments[3 + arguments[2] + axis], *block = how + arguments[2];
        *how = *how == MPI_DISTRIBUTE_NONE    ? DEALT_NONE
               : *how == MPI_DISTRIBUTE_BLOCK ? DEALT_BLOCK
                                              : DEALT_CYCLIC;
        *block = *block == MPI_DISTRIBUTE_DFLT_DARG ? 0 : *block;
    }
}

#endif
