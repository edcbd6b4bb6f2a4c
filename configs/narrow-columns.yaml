# When each rank owns a narrow column, is an Alltoallw into slabs faster than the collective call?
# Afterwards: bench compare DIR --by access
name: narrow-columns
matrix:
  api: [mpiio, hdf5]
  dtype: int32
  shape: 262144x128
  decomp: cols
  access: [collective, aggregate]
  io: [ompio, romio]
