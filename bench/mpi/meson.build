sources += files(
  'flavour.c',
  'ignored.c',
  'job_script.c',
  'open_mpi.c',
  'selection.c',
  'stack.c',
)
