sources += files(
  'api.c',
  'hdf5.c',
  'metadata.c',
  'mpiio.c',
  'mpiio_call.c',
  'mpiio_filtered.c',
  'netcdf.c',
  'pnetcdf.c',
  'posix.c',
  'registry.c',
  'spec.c',
)
if hdf5.found()
  sources += files('hdf5_common.c')
endif
