sources += files(
  'cleanup.c',
  'events.c',
  'preflight.c',
  'progress.c',
  'run.c',
  'schedule.c',
  'supervise.c',
  'variant.c',
)
