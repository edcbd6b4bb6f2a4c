/* How much of an HDF5 dataset has storage. */
#include "kernels/base/checked.h"
#include "kernels/datafile/hdf5_dataset.h"

#include <limits.h>

static const char damaged[] = "HDF5 cannot tell where it is stored";

static int measure_chunks(hid_t dataset, struct variable_info *info, struct problem *problem)
{
    hsize_t stored = 0;
    hid_t space = H5Dget_space(dataset);
    if (space < 0 || H5Dget_num_chunks(dataset, space, &stored) < 0)
        return release_id(space, fail_with_hdf5_cause(damaged, problem), problem);
    info->stored_share = (double)stored;
    for (int axis = 0; axis < info->shape.dims; axis++)
        info->stored_share /=
            (double)divide_up(info->shape.size[axis], size_max(info->chunk.size[axis], 1));
    return release_id(space, 0, problem);
}

/* Parallel HDF5 allocates at creation, so what it never wrote is a hole in the file. */
static int measure_extent(const struct local_file *file, hid_t dataset, struct variable_info *info,
                          struct problem *problem)
{
    H5D_space_status_t status;
    char holder[PATH_MAX];
    if (H5Dget_space_status(dataset, &status) < 0 ||
        H5Fget_name(dataset, holder, sizeof holder) < 0)
        return fail_with_hdf5_cause(damaged, problem);
    if (status == H5D_SPACE_STATUS_NOT_ALLOCATED) {
        info->stored_share = 0;
    } else if (equal(holder, file->path)) { /* not behind an external link */
        haddr_t offset = H5Dget_offset(dataset);
        if (offset > INT64_MAX)
            return fail_with_hdf5_cause(damaged, problem);
        int64_t bytes = shape_elements(&info->shape) * dtype_bytes(info->dtype);
        info->stored_share =
            (double)local_file_stored(file, (int64_t)offset, bytes) / (double)bytes;
    }
    return 0;
}

int dataset_measure(const struct local_file *file, hid_t dataset, struct variable_info *info,
                    struct problem *problem)
{
    hid_t properties = H5Dget_create_plist(dataset);
    if (properties < 0)
        return fail_with_hdf5_cause(damaged, problem);
    H5D_layout_t layout = H5Pget_layout(properties);
    int raw_files = layout < 0 ? -1 : H5Pget_external_count(properties);
    if (release_id(properties, raw_files < 0 ? fail_with_hdf5_cause(damaged, problem) : 0, problem))
        return -1;
    info->stored_share = 1;
    if (layout == H5D_CHUNKED)
        return measure_chunks(dataset, info, problem);
    return layout == H5D_CONTIGUOUS && !raw_files ? measure_extent(file, dataset, info, problem)
                                                  : 0;
}
