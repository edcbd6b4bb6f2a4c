/* The MPI-IO calls that plain and filtered files share. */
#ifndef KERNELS_API_MPIIO_CALL_H
#define KERNELS_API_MPIIO_CALL_H

#include "kernels/api/api.h"
#include "kernels/model/datatype.h"

/* Collective. */
int mpiio_open(const struct array_file *file, MPI_File *handle);

/* One read or write, whose count is checked. `offset` counts in the view's elements. */
int mpiio_move(const struct array_file *file, MPI_File handle, bool collective, int64_t offset,
               void *values, const struct message *memory);
int mpiio_start(const struct array_file *file, MPI_File handle, int64_t offset, void *values,
                const struct message *memory, MPI_Request *request);
int mpiio_check_count(const struct array_file *file, const MPI_Status *status,
                      const struct message *memory);

/* Compressed chunks with an index; docs/results.md has the format. */
extern const struct file_ops mpiio_filtered_ops;

#endif
