sources += files(
  'history.c',
  'history_print.c',
  'series.c',
)
