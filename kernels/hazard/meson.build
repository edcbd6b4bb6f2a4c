sources += files(
  'coordinates.c',
  'hazards.c',
  'mpiio_hazards.c',
)
