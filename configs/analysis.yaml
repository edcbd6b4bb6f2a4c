# Which chunk shape serves readers of both time series and maps?
# The array is 132 months of a 73x144 grid. One piece is a point's whole series, the other one map.
# `bench compare DIR --by chunk --overall` ranks these chunks; `bench tune` searches for others.
name: analysis
rounds: 12
repetitions: 1
matrix:
  kernel: read
  api: hdf5
  ranks: 2
  access: independent
  shape: 132x73x144
  pattern: smooth
  filter: zlib
  piece: ["*x1x1", "1x*x*"]
  pieces: 10
  chunk: [1x73x144, 132x4x4, 12x24x24]
