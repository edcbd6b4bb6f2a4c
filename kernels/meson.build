# Each folder uses only those before it, which `scripts/lint layers` checks.
subdir('base')
subdir('model')
subdir('codec')
subdir('hdf5')
subdir('datafile')
subdir('api')
subdir('dataset')
subdir('replay')
subdir('hazard')
sources += files(
  'alltoallw.c',
  'churn.c',
  'copy.c',
  'hazard.c',
  'interleave.c',
  'program.c',
  'read.c',
  'registry.c',
  'replay.c',
  'write.c',
)
