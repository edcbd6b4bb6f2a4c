# Each folder uses only those before it, which `scripts/lint layers` checks.
subdir('base')
subdir('model')
subdir('codec')
subdir('hdf5')
subdir('datafile')
subdir('api')
subdir('dataset')
sources += files(
  'alltoallw.c',
  'churn.c',
  'interleave.c',
  'read.c',
  'registry.c',
  'write.c',
)
