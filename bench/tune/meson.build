sources += files(
  'instructions.c',
  'search.c',
  'tune.c',
)
