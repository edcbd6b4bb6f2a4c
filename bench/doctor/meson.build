sources += files(
  'checks.c',
  'linkage.c',
)
