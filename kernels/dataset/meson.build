sources += files(
  'audit.c',
  'cache.c',
  'context.c',
  'dataset.c',
  'footprint.c',
  'route.c',
  'sample.c',
  'seed.c',
  'share.c',
  'verify.c',
)
