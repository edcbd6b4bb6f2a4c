# E3SM's atmosphere: 414 variables on 866 columns, which are scattered over the ranks.
# The model holds doubles and writes floats.
# Differs: columns are dealt out in runs of 8, in a seeded order, where the model has a map, and the
# 27 small variables have one shape. decomp=scattered:2 gives as many runs as that map, and takes
# several times as long. docs/workloads.md shows how to use the real map.
# Scales with records=N, and with scale=N for N times the columns.
api: pnetcdf
nonblocking: true
dtype: float32
records: 1
attributes: 3
pattern: smooth
decomp: "scattered:8"
arrays:
  - {name: surface, variables: 321, shape: 866, memory_dtype: float64}
  - {name: column, variables: 63, shape: 72x866, memory_dtype: float64}
  - {name: area, variables: 3, shape: 866, dtype: float64, records: 0}
  - {name: clock, variables: 27, shape: 1, decomp: root}
