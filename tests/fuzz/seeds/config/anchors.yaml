x-common: &a
  shape: 64x64
  ranks: 2..max
matrix:
  - <<: *a
    api: [posix, netcdf]
    io: &io [OMPIO, romio]
  - {<<: [*a], kernel: read, write_ranks: 3, write_decomp: cols, cache: warm, io: *io}
exclude:
  - {api: posix, io: romio}
  - {ranks: [4, max], kernel: read}
