sources += files(
  'box.c',
  'buffer.c',
  'datatype.c',
  'decomp.c',
  'dtype.c',
  'exchange.c',
  'generator.c',
  'mpi_check.c',
  'pattern.c',
  'quantize.c',
  'tiling.c',
)
