sources += files('access.c', 'classic.c', 'describe.c', 'reader.c')
if hdf5.found()
  sources += files('hdf5_dataset.c', 'hdf5_file.c')
endif
