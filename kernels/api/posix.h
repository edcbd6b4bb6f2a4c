/* The file of the mpiio and posix APIs: each record's arrays one after another, in native byte
 * order, each at a multiple of `alignment`. A chunked array is its chunks in row-major order,
 * without padding at the edges. */
#ifndef KERNELS_API_POSIX_H
#define KERNELS_API_POSIX_H

#include "kernels/api/api.h"
#include "kernels/model/tiling.h"

/* A contiguous array is one chunk. */
struct tiling raw_chunks(const struct array_file *file);
/* Bytes from one array to the next. */
int64_t raw_stride(const struct array_file *file);
/* How many arrays come before this one. */
int64_t raw_index(const struct array_file *file, struct instance instance);
int64_t raw_file_bytes(const struct array_file *file);

/* Reads and writes such a file with pread and pwrite. */
extern const struct file_ops posix_ops;

#endif
