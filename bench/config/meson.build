sources += files(
  'axis.c',
  'config.c',
  'launcher.c',
  'matrix.c',
  'overrides.c',
  'paths.c',
  'settings.c',
)
