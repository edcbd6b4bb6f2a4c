# FLASH-IO's checkpoint: adaptive-mesh blocks of 8x8x8 cells, in 24 variables.
# Each rank has 80 blocks, with 4 guard cells around each in memory. Six small arrays describe them.
# Differs: FLASH gives ranks 80 to 82 blocks, and interleaves the 24 unknowns in memory. A read
# here also fills 4 blocks of each neighbouring rank, so give halo=0 to time a restart.
# Scales with ranks, and with scale=N for N times the blocks.
api: hdf5
scaling: weak
decomp: rows
dtype: float64
pattern: smooth
arrays:
  - {name: lrefine, shape: 80, dtype: int32}
  - {name: nodetype, shape: 80, dtype: int32}
  - {name: gid, shape: 80x15, dtype: int32}
  - {name: coordinates, shape: 80x3}
  - {name: blocksize, shape: 80x3}
  - {name: bndbox, shape: 80x3x2}
  - {name: unknown, variables: 24, shape: 80x8x8x8, halo: 4}
