sources += files(
  'aggregate.c',
  'aggregate_plan.c',
  'array.c',
  'cache.c',
  'context.c',
  'dataset.c',
  'file.c',
  'footprint.c',
  'input.c',
  'sample.c',
  'stonewall.c',
  'verify.c',
)
