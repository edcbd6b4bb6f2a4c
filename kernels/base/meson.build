sources += files(
  'choice.c',
  'files.c',
  'map.c',
  'memory.c',
  'problem.c',
  'text.c',
  'units.c',
  'warning.c',
)
