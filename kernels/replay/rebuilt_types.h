/* Recorded datatypes, made again with the constructors that the program used. */
#ifndef KERNELS_REPLAY_REBUILT_TYPES_H
#define KERNELS_REPLAY_REBUILT_TYPES_H

#include "kernels/model/mpi_check.h"
#include "kernels/replay/typemap.h"

enum { KEPT_TYPES = 256 };
enum type_role { AS_MEMORY, AS_ETYPE, AS_FILETYPE, TYPE_ROLES };

struct rebuilt_type {
    struct typemap *recorded;
    struct typemap *layout; /* of `handle`; for memory, see typemap_gathered */
    MPI_Datatype handle;
};

/* Starts zeroed. */
struct rebuilt_types {
    struct rebuilt_type kept[TYPE_ROLES][KEPT_TYPES];
};

/* `fresh` asks for a handle that MPI has not seen. The result lasts until the role is next used. */
int rebuilt_type_find(struct rebuilt_types *types, enum type_role role, int64_t slot,
                      struct typemap *recorded, bool fresh, const struct rebuilt_type **type,
                      struct problem *problem);
int rebuilt_types_clear(struct rebuilt_types *types, struct problem *problem);

#endif
