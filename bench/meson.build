# Each wing, and each folder in it, uses only kernels/ and those before it.
# `scripts/lint layers` checks that.
subdir('case')
subdir('run')
subdir('verdict')
subdir('tools')
subdir('cli')

core = static_library('core', sources, dependencies: deps, include_directories: root)
core_dep = declare_dependency(link_with: core, dependencies: deps, include_directories: root)
bench = executable('bench', 'cli/main.c', dependencies: core_dep, link_depends: recorder,
                   install: true)
