sources += files(
  'digest.c',
  'inputs.c',
  'measurement.c',
  'reader.c',
  'result_list.c',
  'rows.c',
  'store.c',
)
