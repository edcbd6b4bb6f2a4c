sources += files(
  'axis_values.c',
  'config.c',
  'expand.c',
  'launcher.c',
  'overrides.c',
  'paths.c',
  'settings.c',
  'value.c',
  'workload_file.c',
)
