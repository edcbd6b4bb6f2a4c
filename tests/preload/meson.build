# Each C file here becomes NAME.so, which a test names in LD_PRELOAD to inject a fault.
# After adding one, run `meson setup --reconfigure build`.
listing = run_command('find', meson.current_source_dir(), '-maxdepth', '1', '-name', '*.c',
                      '-printf', '%f\\n', check: true)
preloads = []
foreach source : listing.stdout().split()
  preloads += shared_module(fs.stem(source), source, name_prefix: '', include_directories: root,
                            dependencies: [mpi, libdl])
endforeach
