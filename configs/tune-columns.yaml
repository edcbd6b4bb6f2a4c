# What is the fastest way to write an array of which each rank owns a narrow column?
# For: bench tune --config tune-columns.yaml
name: tune-columns
budget: 60s
matrix:
  api: mpiio
  ranks: max
  dtype: int32
  shape: 262144x128
  decomp: cols
