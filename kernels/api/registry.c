#include "kernels/api/api.h"

extern const struct api api_mpiio, api_hdf5, api_netcdf, api_pnetcdf, api_posix;

const struct api *const apis[] = {
    &api_mpiio, &api_hdf5, &api_netcdf, &api_pnetcdf, &api_posix, NULL,
};
