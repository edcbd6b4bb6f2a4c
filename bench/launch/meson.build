sources += files(
  'allocation.c',
  'channel.c',
  'command_line.c',
  'environment.c',
  'outer.c',
  'placement.c',
  'slurm.c',
)
