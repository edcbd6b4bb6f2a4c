sources += files(
  'clock.c',
  'filesystem.c',
  'install.c',
  'lustre.c',
  'lustre_arguments.c',
  'lustre_layout.c',
  'lustre_room.c',
  'process.c',
  'resources.c',
  'scratch.c',
  'secrets.c',
  'topology.c',
)
