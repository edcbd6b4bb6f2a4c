sources += files(
  'clock.c',
  'filesystem.c',
  'install.c',
  'lustre.c',
  'process.c',
  'resources.c',
  'scratch.c',
  'topology.c',
)
