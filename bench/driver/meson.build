sources += files(
  'cleanup.c',
  'dry_run.c',
  'events.c',
  'preflight.c',
  'progress.c',
  'rounds.c',
  'run.c',
  'schedule.c',
  'supervise.c',
  'variant.c',
)
