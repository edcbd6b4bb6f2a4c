# IO500's ior-hard: one shared file, in which the ranks' pieces of 47,008 bytes alternate.
# Differs: it writes 500 pieces a rank, where IO500 writes for 300 s, so its rate is no IO500 score.
# Scales with ranks, and with records=N for N pieces.
api: posix
files: shared
arrays:
  - {name: data, shape: 47008, dtype: int8, scaling: weak, records: 500}
