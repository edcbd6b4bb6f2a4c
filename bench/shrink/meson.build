sources += files(
  'attempt.c',
  'changes.c',
  'reduction.c',
  'write_up.c',
)
