sources += files(
  'digest.c',
  'manifest.c',
  'measurement.c',
  'restore.c',
  'result_list.c',
  'results.c',
  'rows.c',
  'store.c',
  'where.c',
)
