# The plugins take only declarations from HDF5, and linking fails if one of its symbols is used:
# a second HDF5 in a reader's process breaks it.
plugins = []
foreach name : codecs
  library = optional_deps.get(name, declare_dependency())
  if hdf5.found() and library.found() and name not in built_into_hdf5
    headers = []
    foreach dep : deps
      headers += dep.partial_dependency(compile_args: true, includes: true)
    endforeach
    plugins += shared_library(
      'bench_' + name,
      'plugin.c', '../pipeline.c', '..' / name + '.c',
      c_args: ['-DPLUGIN_CODEC=codec_' + name, '-DPLUGIN_NAME="@0@ (bench plugin)"'.format(name)],
      include_directories: root,
      dependencies: [library, headers],
      gnu_symbol_visibility: 'hidden',
      install: true,
      install_dir: plugin_dir,
    )
  endif
endforeach
