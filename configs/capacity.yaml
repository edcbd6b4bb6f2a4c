# How long will my output take on each file system, and will it fit?
#
#   bench --config capacity --output results/capacity
#   bench plan results/capacity --size 2TiB --every 30m --copies 3
#
# Set api, dtype and decomp to your program's, and pattern to sample:FILE:VARIABLE for the ratio of
# your own data. The nearer the largest shape is to the real output, the narrower the bounds.
name: capacity
targets:
  tmp: /tmp
  scratch: ${SCRATCH}             # skipped when it is not set
rounds: 5
matrix:
  api: hdf5
  ranks: max
  scaling: weak                   # 8 to 128 MiB a rank
  shape: [512x4096, 1024x4096, 2048x4096, 4096x4096, 8192x4096]
  pattern: smooth                 # synthetic: real output often compresses less
  io: [ompio, romio]
  layout: chunked
  chunk: 256x4096
  filter: [none, "zstd:1"]
  shuffle: [none, byte]
exclude:
  - {filter: none, shuffle: byte}
  - {filter: "zstd:1", shuffle: none}
