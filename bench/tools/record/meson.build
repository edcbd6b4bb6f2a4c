sources += files('fold.c', 'folder.c', 'program.c', 'raw.c', 'recording.c', 'runs.c', 'split.c', 'stand_in.c', 'trace.c')

# The recorder takes only declarations from the libraries, and calls the program's own copies.
declarations = []
foreach dep : deps
  declarations += dep.partial_dependency(compile_args: true, includes: true)
endforeach
recorder = shared_library(
  'bench_record',
  'preload/binding.c', 'preload/hdf5.c', 'preload/intercept.c', 'preload/mpiio.c',
  'preload/netcdf.c', 'preload/writer.c',
  c_args: cc.get_supported_arguments('-Wno-missing-field-initializers'),
  include_directories: root,
  dependencies: [declarations, libdl, dependency('threads')],
  gnu_symbol_visibility: 'hidden',
  # Its cost falls on the user's program, whatever the build type.
  override_options: ['optimization=1', 'b_sanitize=none'],
  install: true,
  install_dir: recorder_dir,
)
