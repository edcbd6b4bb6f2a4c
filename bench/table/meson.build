sources += files(
  'csv_cell.c',
  'csv_file.c',
  'table.c',
)
