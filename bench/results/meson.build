sources += files(
  'digest.c',
  'manifest.c',
  'measurement.c',
  'reader.c',
  'result_list.c',
  'rows.c',
  'store.c',
)
