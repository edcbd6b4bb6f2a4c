/* One try of a hazard, on one rank. As in any kernel, a function that fails returns at once. */
#ifndef KERNELS_HAZARD_ATTEMPT_H
#define KERNELS_HAZARD_ATTEMPT_H

#include "kernels/dataset/context.h"

struct hazard_attempt {
    struct kernel_context *context;
    struct problem *problem;
    MPI_Comm comm; /* the ranks that share the file */
    int rank, ranks;
    const char *path;
    /* What the file must hold afterwards: hazard_byte throughout, but zeros in any gaps. */
    int64_t bytes;
    bool (*is_gap)(const struct hazard_attempt *attempt, int64_t offset);
};

/* Never 0. */
static inline unsigned char hazard_byte(int64_t offset)
{
    return (unsigned char)(1 + ((uint32_t)offset * 2654435761U >> 16) % 255);
}

/* The writes are collective. The checks are for one rank, and note what they find in `wrong`. */

int write_nonblocking_cyclic(struct hazard_attempt *attempt);
int write_padded_struct(struct hazard_attempt *attempt);
int write_stacked_view(struct hazard_attempt *attempt);
int write_holes(struct hazard_attempt *attempt);
int write_append(struct hazard_attempt *attempt);
int write_colon(struct hazard_attempt *attempt);
int write_small(struct hazard_attempt *attempt);
int write_cartesian(struct hazard_attempt *attempt);
int write_locks(struct hazard_attempt *attempt);
/* Only opens and closes. */
int write_nothing(struct hazard_attempt *attempt);
int check_bytes(struct hazard_attempt *attempt);

int write_coordinates(struct hazard_attempt *attempt);
int check_coordinates(struct hazard_attempt *attempt);

#endif
