sources += files(
  'flavour.c',
  'ignored.c',
  'job_script.c',
  'mpich.c',
  'open_mpi.c',
  'selection.c',
  'stack.c',
  'transport.c',
)
