sources += files(
  'backtrace.c',
  'growth.c',
  'measure.c',
  'probe.c',
  'syscalls.c',
  'target.c',
  'timeline.c',
  'watchdog.c',
  'worker.c',
  'world.c',
)
