sources += files(
  'csv.c',
  'json.c',
  'table.c',
)
