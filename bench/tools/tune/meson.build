sources += files(
  'chunks.c',
  'instructions.c',
  'search.c',
  'tune.c',
  'tuning.c',
)
