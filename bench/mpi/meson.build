sources += files(
  'flavour.c',
  'open_mpi.c',
  'selection.c',
  'stack.c',
)
