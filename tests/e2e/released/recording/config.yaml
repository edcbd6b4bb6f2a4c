# The I/O of a recorded program, whose own times are in recorded.csv.
# Approximated, 0.1% of the bytes: independent calls become collective.
name: replay
# targets: {scratch: /a/folder/on/the/file/system/that/the/program/uses}
oversubscribe: true           # the program's ranks, even on fewer cores
matrix:
  workload:  # the costliest first, which tune takes
    - blocks.yaml  # 159 ms
    - history.yaml  # 57.5 ms
    - views.yaml  # 32.4 ms
    - queued-read.yaml  # 5.08 ms
    - queued.yaml  # 3.87 ms
    - apart.yaml  # 2.24 ms
  ranks: 4
