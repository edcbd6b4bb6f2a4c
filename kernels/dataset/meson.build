sources += files(
  'aggregate.c',
  'aggregate_plan.c',
  'array.c',
  'cache.c',
  'dataset.c',
  'file.c',
  'footprint.c',
  'input.c',
  'read_back.c',
  'sample.c',
  'stonewall.c',
  'verify.c',
)
