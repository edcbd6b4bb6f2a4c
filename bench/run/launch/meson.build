sources += files(
  'allocation.c',
  'channel.c',
  'command_line.c',
  'environment.c',
  'parent.c',
  'slurm.c',
)
