sources += files(
  'blosc.c',
  'chunk.c',
  'lzf.c',
  'pipeline.c',
  'registry.c',
  'shuffle.c',
  'spelling.c',
  'stage.c',
  'support.c',
  'szip.c',
  'zlib.c',
  'zstd.c',
)
if hdf5.found()
  sources += files('register.c')
endif
