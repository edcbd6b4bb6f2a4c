main_source = files('main.c')
sources += files(
  'case/case.c',
  'case/mapping.c',
  'case/params.c',
  'case/values.c',
  'commands/command.c',
  'commands/compare.c',
  'commands/import.c',
  'commands/plan.c',
  'commands/plot.c',
  'system/install.c',
)
subdir('analysis')
subdir('config')
subdir('stats')
subdir('table')
