sources += files(
  'clock.c',
  'filesystem.c',
  'install.c',
  'lustre.c',
  'process.c',
  'resources.c',
  'scratch.c',
  'secrets.c',
  'topology.c',
)
