sources += files(
  'selection.c',
  'stack.c',
  'verbosity.c',
)
