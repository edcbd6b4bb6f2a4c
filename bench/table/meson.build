sources += files(
  'csv_cell.c',
  'csv_file.c',
  'json.c',
  'table.c',
)
