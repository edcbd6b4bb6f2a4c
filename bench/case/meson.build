sources += files(
  'case.c',
  'fit.c',
  'mapping.c',
  'params.c',
)
