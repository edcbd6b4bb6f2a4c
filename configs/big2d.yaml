# Up to which size does a large 2-D array get written correctly, and how fast, on each file system?
# With 4 ranks, 100000x20000 stays below 2 GiB in each rank's call and 100000x30000 goes above it,
# where some stacks crash. A size that does not fit in memory or on its target is skipped.
name: big2d
targets:
  tmp: /tmp
  scratch: ${SCRATCH}
rounds: 3
repetitions: 1
matrix:
  ranks: max
  api: [mpiio, hdf5, netcdf, pnetcdf]
  io: [ompio, romio]
  dtype: float32
  shape: [4096x4096, 16384x16384, 100000x20000, 100000x30000, 100000x100000]
