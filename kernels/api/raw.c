#include "kernels/api/raw.h"

#include "kernels/base/checked.h"

struct tiling raw_chunks(const struct array_file *file)
{
    return tiling_make(&file->shape, file->chunk.dims ? &file->chunk : &file->shape);
}

static int64_t array_bytes(const struct array_file *file)
{
    return shape_elements(&file->shape) * dtype_bytes(file->spec->dtype);
}

int64_t raw_stride(const struct array_file *file)
{
    /* MPI-IO's views count in elements, so the gaps must be whole ones. */
    int64_t aligned = round_up(array_bytes(file), size_max(file->spec->alignment, 1));
    return round_up(aligned, dtype_bytes(file->spec->dtype));
}

int64_t raw_index(const struct array_file *file, struct instance instance)
{
    return instance.record * spec_arrays(file->spec) + instance.array;
}

int64_t raw_file_bytes(const struct array_file *file)
{
    int64_t count = spec_arrays(file->spec) * spec_copies(file->spec);
    return size_add(size_mul(count - 1, raw_stride(file)), array_bytes(file));
}
