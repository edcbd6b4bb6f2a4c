/* The file of the mpiio and posix APIs; docs/results.md has the format. */
#ifndef KERNELS_API_POSIX_H
#define KERNELS_API_POSIX_H

#include "kernels/api/api.h"
#include "kernels/model/tiling.h"

/* Gives each variable its place in the file. */
void raw_lay_out(struct array_file *file);
/* With so many of its records. */
int64_t raw_file_bytes(const struct array_file *file, int64_t records);
/* Those of them that are kept for records which a stonewall has cut off. */
int64_t raw_gap_bytes(const struct array_file *file);
int64_t raw_offset(const struct variable *variable, int64_t record);
/* Bytes from one of an array's variables to the next. */
int64_t raw_stride(const struct stored_array *array);
/* A contiguous array is one chunk. */
struct tiling raw_chunks(const struct stored_array *array);

/* Reads and writes such a file with pread and pwrite. */
extern const struct file_ops posix_ops;

#endif
