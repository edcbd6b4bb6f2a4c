sources += files(
  'frames.c',
  'growth.c',
  'guard.c',
  'measure.c',
  'nodes.c',
  'site.c',
  'trial.c',
  'watch.c',
  'worker.c',
)
