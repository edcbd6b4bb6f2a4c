/* HDF5's own szip filter, with the defaults of h5py and netCDF4-python. */
#include "kernels/codec/codec.h"

/* H5Pset_szip adds the first and the last to what its caller chooses. */
enum { ALLOW_K13 = 1, NEAREST_NEIGHBOUR = 32, NO_HEADER = 128 };
enum { BLOCK_ELEMENTS = 8 };

static size_t write_values(const struct codec_settings *settings, unsigned *values)
{
    (void)settings;
    values[0] = ALLOW_K13 | NEAREST_NEIGHBOUR | NO_HEADER;
    values[1] = BLOCK_ELEMENTS;
    return 2;
}

const struct codec codec_szip = {
    .name = "szip",
    .usage = "szip",
    .id = 4,
    .flags = CODEC_HDF5_ONLY | CODEC_CANNOT_GROW | CODEC_NO_COMPOUND,
    .least_elements = BLOCK_ELEMENTS,
    .write_values = write_values,
};
