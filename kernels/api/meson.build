sources += files(
  'api.c',
  'hdf5.c',
  'mpiio.c',
  'mpiio_call.c',
  'mpiio_filtered.c',
  'netcdf.c',
  'pnetcdf.c',
  'posix.c',
  'raw.c',
  'registry.c',
)
if hdf5.found()
  sources += files('hdf5_common.c', 'hdf5_fallback.c')
endif
