sources += files(
  'command.c',
  'compare.c',
  'doctor.c',
  'gates.c',
  'import.c',
  'internal.c',
  'plan.c',
  'plot.c',
  'run.c',
  'shipped.c',
  'shrink.c',
  'tune.c',
)
