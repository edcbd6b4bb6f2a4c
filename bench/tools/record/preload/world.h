/* MPI's start and end, its communicators, and the form of all its entry points. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_WORLD_H
#define BENCH_TOOLS_RECORD_PRELOAD_WORLD_H

#include "bench/tools/record/preload/binding.h"
#include "bench/tools/record/preload/call_log.h"

#include <mpi.h>

/* MPI(Type_size)(type, &size) calls the program's own MPI, past every wrapper. */
extern void *mpi_library;
#define MPI(name) BOUND(mpi_library, PMPI_##name)

/* Open MPI's named handles are symbols, which a process without it would lack. */
#ifdef OPEN_MPI
#define NO_COMM MPI(Comm_f2c)(2)
#define NO_INFO MPI(Info_f2c)(0)
#define NO_DATATYPE MPI(Type_f2c)(0)
#else
#define NO_COMM MPI_COMM_NULL
#define NO_INFO MPI_INFO_NULL
#define NO_DATATYPE MPI_DATATYPE_NULL
#endif

struct mpi_call {
    const char *name;
    void *next;
    const word *arguments;
    const void *caller;
};

void *mpi_next(const char *name, const void *caller);

static inline word mpi_pass_on(const struct mpi_call *call)
{
    return call->next ? pass_on(call->next, call->arguments) : -1;
}

/* `handler` gets the call and the row's rest. Fortran's calls arrive at the profiling name. */
#define MPI_WRAPPER(name, ...) \
    MPI_WRAPPER_OF(MPI_##name, name, __VA_ARGS__) MPI_WRAPPER_OF(PMPI_##name, name, __VA_ARGS__)
#define MPI_WRAPPER_OF(symbol, name, handler, ...)                                      \
    EXPORTED(symbol, ENTRY_WORDS)                                                       \
    {                                                                                   \
        static void *next;                                                              \
        const void *caller = __builtin_return_address(0);                               \
        next = next ? next : mpi_next(#symbol, caller);                                 \
        return handler(&(const struct mpi_call){"MPI_" #name, next, ALL_WORDS, caller}, \
                       __VA_ARGS__);                                                    \
    }

/* The slot of its group, or -1 after stopping the log. With the log's lock. */
int group_slot(MPI_Comm comm, int *member, int *members);

#endif
