sources += files(
  'classic.c',
  'classic_header.c',
  'convert.c',
  'describe.c',
  'local_file.c',
  'netcdf_probe.c',
  'read.c',
  'survey.c',
)
if hdf5.found()
  sources += files('hdf5_dataset.c', 'hdf5_file.c', 'hdf5_links.c', 'hdf5_mirror.c', 'hdf5_stored.c')
endif
