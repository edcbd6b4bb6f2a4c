sources += files(
  'history.c',
  'report.c',
  'series.c',
)
