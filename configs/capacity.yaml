# Should my output go to /tmp and be copied, or straight to scratch? How long will it take, and
# will it fit?
#
#   bench --config capacity --output results/capacity
#   bench plan results/capacity --size 2TiB --ranks 512 --every 30m --copies 3
#
# Run it on two nodes or more: only that tells a node's limit from the file system's. Set api, dtype
# and decomp to your program's, and pattern to sample:FILE:VARIABLE for the ratio of your own data.
name: capacity
targets:
  tmp: /tmp
  scratch: ${SCRATCH}             # skipped when it is not set
budget: 20m
rounds: 5
repetitions: 1
matrix:
  # The limits: the ranks double until one node is full, and then the nodes do.
  - api: hdf5
    ranks: 1..max
    scaling: weak
    shape: &sizes [1024x4096, 2048x4096, 4096x4096]     # 16 to 64 MiB a rank
    io: [ompio, romio]
    pattern: smooth               # synthetic: real output often compresses less
  # What compression saves and costs.
  - api: hdf5
    ranks: max
    scaling: weak
    shape: *sizes
    io: [ompio, romio]
    pattern: smooth
    chunk: 256x4096
    filter: "zstd:1"
    shuffle: byte
  # The drain.
  - kernel: copy
    from_target: tmp
    target: scratch
    ranks: 1..max
    scaling: weak
    shape: *sizes
