if hdf5.found() and zlib.found() and lzf.found() and blosc.found() and zstd.found()
  benchmark('codec_speed', executable('codec_speed', 'codec_speed.c', dependencies: core_dep),
            timeout: 300)
endif

# For verdicts.py.
shared_module('slowdown', 'slowdown.c', name_prefix: '', dependencies: mpi)

benchmark('pattern_speed', executable('pattern_speed', 'pattern_speed.c', dependencies: core_dep),
          timeout: 300)

# For map_cost.py.
executable('map_load', 'map_load.c', dependencies: core_dep)

benchmark('syscall_cost', executable('syscall_cost', 'syscall_cost.c', dependencies: core_dep),
          args: [meson.current_build_dir()])
