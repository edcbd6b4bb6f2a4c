# Which filter should I use? Compare `ratio` (space) and `mib_s` (time) with the unfiltered rows.
# The mpiio rows show what a codec costs without HDF5. For your own values, add
#   --set pattern=sample:FILE:VARIABLE
name: compression
rounds: 5
repetitions: 1
matrix:
  - &workload
    api: [mpiio, hdf5, netcdf]
    shape: 2048x4096
    pattern: smooth
    chunk: 256x1024
    filter: none
  - <<: *workload
    filter: ["zlib:1", "zlib:4", lzf, "blosc:lz4", "blosc:zstd:1", "zstd:1", "zstd:3"]
    shuffle: byte
  - <<: *workload
    filter: "blosc:lz4"
    shuffle: bit
  - <<: *workload
    filter: zstd
  - <<: *workload
    api: [hdf5, netcdf]
    filter: szip
