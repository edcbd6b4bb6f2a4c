sources += files(
  'chunks.c',
  'confirmation.c',
  'instructions.c',
  'on_program.c',
  'search.c',
  'tune.c',
  'tuning.c',
)
