/* Takes the program's MPI datatypes apart. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_DATATYPES_H
#define BENCH_TOOLS_RECORD_PRELOAD_DATATYPES_H

#include "bench/tools/record/preload/world.h"

struct logged_type {
    int slot; /* -1 after stopping the log */
    int64_t size;
    bool fresh; /* derived, and not used in a call before */
};

/* Defines it if need be. With the log's lock. */
struct logged_type datatype_log(MPI_Datatype type);

/* The first basic type in it, as an ELEMENT. */
int64_t datatype_element(MPI_Datatype type);
int64_t datatype_bytes(MPI_Datatype type);
bool datatype_is_null(MPI_Datatype type);

#endif
