sources += files(
  'access.c',
  'answer.c',
  'classic.c',
  'decomp_map.c',
  'describe.c',
  'local_file.c',
  'map_netcdf.c',
  'map_order.c',
  'map_text.c',
)
if hdf5.found()
  sources += files('hdf5_dataset.c', 'hdf5_file.c', 'hdf5_virtual.c')
endif
