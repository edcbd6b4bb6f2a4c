# VPIC-IO: eight properties of a plasma code's particles, written at each step after a pause.
# Each rank has 262,144 particles.
# Differs: the steps are records of one variable, where VPIC-IO makes a group for each; the pause
# is short. Scales with ranks, records=N for the steps, and scale=32 for 8 Mi particles a rank.
api: hdf5
scaling: weak
decomp: rows
shape: 262144
records: 3
compute: 50ms
arrays:
  - {name: x}
  - {name: y}
  - {name: z}
  - {name: px}
  - {name: py}
  - {name: pz}
  - {name: id1, dtype: int32}
  - {name: id2, dtype: int32}
