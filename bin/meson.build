# The executable is built here because the build folder's bench/ is taken by the sources.
bench = executable('bench', main_source, dependencies: core_dep, install: true)
