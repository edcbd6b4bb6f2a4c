sources += files(
  'aggregate.c',
  'cache.c',
  'context.c',
  'dataset.c',
  'file.c',
  'footprint.c',
  'input.c',
  'sample.c',
  'verify.c',
)
