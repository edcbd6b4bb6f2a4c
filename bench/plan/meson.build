sources += files(
  'advice.c',
  'forecast.c',
  'plan.c',
  'report.c',
  'sizes.c',
  'storage.c',
  'words.c',
)
