sources += files(
  'axis.c',
  'config.c',
  'exclusions.c',
  'expand.c',
  'keys.c',
  'launcher.c',
  'matrix.c',
  'overrides.c',
  'paths.c',
  'settings.c',
  'targets.c',
  'value.c',
)
