sources += files(
  'cleanup.c',
  'dry_run.c',
  'events.c',
  'precision.c',
  'preflight.c',
  'progress.c',
  'run.c',
  'schedule.c',
  'stop.c',
  'supervise.c',
  'variant.c',
)
