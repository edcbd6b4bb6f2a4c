#include "kernels/api/hdf5_fallback.h"

#include "kernels/api/hdf5_common.h"

#include <dlfcn.h>

static const char *fallback_cause(uint32_t causes)
{
    if (causes & H5D_MPIO_DATATYPE_CONVERSION)
        return "the data needs a type conversion";
    if (causes & H5D_MPIO_MPI_OPT_TYPES_ENV_VAR_DISABLED)
        return "HDF5_MPI_OPT_TYPES is 0";
    if (causes & H5D_MPIO_NOT_CONTIGUOUS_OR_CHUNKED_DATASET)
        return "the dataset is neither contiguous nor chunked";
    if (causes & H5D_MPIO_PARALLEL_FILTERED_WRITES_DISABLED)
        return "this HDF5 has no parallel filters";
    return "H5Pget_mpio_no_collective_cause names a cause that bench does not know";
}

int hdf5_note_fallback(struct array_file *file, hid_t transfer)
{
    uint32_t local, global;
    H5D_mpio_actual_io_mode_t mode;
    H5_TRY(file->problem, H5Pget_mpio_no_collective_cause(transfer, &local, &global));
    H5_TRY(file->problem, H5Pget_mpio_actual_io_mode(transfer, &mode));
    if (global)
        file->fallback = fallback_cause(global);
    else if (mode == H5D_MPIO_CHUNK_INDEPENDENT || mode == H5D_MPIO_CHUNK_MIXED)
        file->fallback = "too few ranks share each chunk";
    return 0;
}

static bool catching;
static hid_t caught = H5I_INVALID_HID;

/* netCDF makes and closes a transfer list inside each call. Standing in for this function lets us
 * hold on to that list, and stays out of the data's way. A static HDF5 overrides a weak symbol. */
__attribute__((weak)) herr_t H5Pset_dxpl_mpio(hid_t dxpl_id, H5FD_mpio_xfer_t xfer_mode)
{
    static herr_t (*next)(hid_t, H5FD_mpio_xfer_t);
    if (!next)
        *(void **)&next = dlsym(RTLD_NEXT, "H5Pset_dxpl_mpio");
    if (!next)
        return -1;
    if (catching && xfer_mode == H5FD_MPIO_COLLECTIVE) {
        if (H5Iinc_ref(dxpl_id) < 0)
            return -1;
        caught = dxpl_id;
        catching = false;
    }
    return next(dxpl_id, xfer_mode);
}

void hdf5_catch_transfer(void)
{
    catching = true;
}

int hdf5_note_caught_fallback(struct array_file *file)
{
    hid_t transfer = caught;
    catching = false;
    caught = H5I_INVALID_HID;
    if (transfer == H5I_INVALID_HID)
        return 0;
    if (hdf5_note_fallback(file, transfer))
        return -1;
    H5_TRY(file->problem, H5Pclose(transfer));
    return 0;
}
