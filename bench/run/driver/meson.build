sources += files(
  'cleanup.c',
  'dry_run.c',
  'events.c',
  'manifest.c',
  'preflight.c',
  'progress.c',
  'rounds.c',
  'run.c',
  'schedule.c',
  'supervise.c',
  'trials.c',
)
