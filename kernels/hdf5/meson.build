if hdf5.found()
  sources += files('hdf5_call.c')
endif
