sources += files(
  'search.c',
  'tune.c',
)
