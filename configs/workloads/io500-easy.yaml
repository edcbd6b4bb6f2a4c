# IO500's ior-easy: a file for each rank, written with POSIX calls of 2 MiB.
# Differs: it writes 32 MiB a rank, where IO500 writes for 300 s, so its rate is no IO500 score.
# Scales with ranks, and with records=N for N calls.
api: posix
files: per-rank
arrays:
  - {name: data, shape: 2097152, dtype: int8, scaling: weak, records: 16}
