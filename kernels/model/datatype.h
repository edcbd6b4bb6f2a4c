/* MPI datatypes for boxes and runs, also beyond the int counts of MPI 3. */
#ifndef KERNELS_MODEL_DATATYPE_H
#define KERNELS_MODEL_DATATYPE_H

#include "kernels/model/dtype.h"
#include "kernels/model/mpi_check.h"
#include "kernels/model/region.h"

/* The count and type of an MPI call. */
struct message {
    int count;
    MPI_Datatype type;
    bool derived; /* committed, and ours to free */
};

/* C's own types, and not those of fixed width, which PnetCDF refuses. */
MPI_Datatype dtype_mpi(enum dtype dtype);

/* `count` elements in a row. */
int message_of_run(int64_t count, enum dtype dtype, struct message *message,
                   struct problem *problem);
/* `part` within a buffer that holds `frame`, with the extent of that buffer. It is a subarray type
 * wherever the sizes fit an int. An empty part has a count of 0. */
int message_of_box(const struct box *part, const struct box *frame, enum dtype dtype,
                   struct message *message, struct problem *problem);
/* Runs of elements, as an indexed type. No runs give a count of 0. */
int message_of_runs(const struct flat_run *runs, int64_t count, enum dtype dtype,
                    struct message *message, struct problem *problem);
/* `count` messages, each at its byte offset. Frees the parts. */
int message_join(struct message *parts, const MPI_Aint *offsets, int64_t count, enum dtype dtype,
                 struct message *message, struct problem *problem);
/* Makes a derived message repeat every `bytes`. */
int message_set_extent(struct message *message, int64_t bytes, struct problem *problem);
int message_free(struct message *message, struct problem *problem);

#endif
