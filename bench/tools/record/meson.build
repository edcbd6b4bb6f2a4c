sources += files(
  'activity.c', 'failed_call.c', 'fold.c', 'folder.c', 'hazard_uses.c', 'jobs.c', 'model_files.c',
  'program.c', 'raw.c', 'recording.c', 'reopening.c', 'replay_config.c', 'runs.c', 'seal.c',
  'split.c', 'trace.c', 'trace_calls.c', 'trace_notes.c',
)

# The recorder takes only declarations from the libraries, and calls the program's own copies.
declarations = []
foreach dep : deps
  declarations += dep.partial_dependency(compile_args: true, includes: true)
endforeach
recorder = shared_library(
  'bench_record',
  'preload/binding.c', 'preload/call_log.c', 'preload/crash.c', 'preload/datatypes.c',
  'preload/descriptors.c', 'preload/hdf5.c', 'preload/intercept.c', 'preload/mpiio.c',
  'preload/netcdf.c', 'preload/own_files.c', 'preload/posix.c', 'preload/repeats.c',
  'preload/streams.c', 'preload/world.c', 'preload/writer.c',
  c_args: cc.get_supported_arguments('-Wno-missing-field-initializers'),
  include_directories: root,
  dependencies: [declarations, libdl, dependency('threads')],
  gnu_symbol_visibility: 'hidden',
  # Its cost falls on the user's program, whatever the build type.
  override_options: ['optimization=2', 'b_sanitize=none'],
  install: true,
  install_dir: recorder_dir,
)
