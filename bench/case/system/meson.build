sources += files(
  'clock.c',
  'filesystem.c',
  'install.c',
  'lustre.c',
  'lustre_arguments.c',
  'lustre_layout.c',
  'lustre_room.c',
  'orphans.c',
  'process.c',
  'resources.c',
  'scratch.c',
  'secrets.c',
  'topology.c',
)

# Naming the folder keeps git from finding another project's above an unpacked tarball.
sources += vcs_tag(
  input: 'version.c.in',
  output: 'version.c',
  command: [find_program('env'), 'git', '-C', meson.project_source_root(), '--git-dir=.git',
            'describe', '--always', '--dirty', '--exclude=*'],
)
