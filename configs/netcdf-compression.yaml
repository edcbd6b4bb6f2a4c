# How long does a compressed netCDF-4 write take, and how much does that depend on the values?
# Each rank writes its rows in one call, or in four. Compare `mib_s` and `ratio` between patterns:
# none of these is like real data. To use your own, or a larger array, add
#   --set pattern=sample:FILE:VARIABLE --set dtype=float32
#   --set shape=100000x30000     (a call above 2 GiB crashes ompio's vulcan: see big2d.yaml)
name: netcdf-compression
rounds: 3
repetitions: 1
matrix:
  - &floats
    api: netcdf
    shape: 2000x1000
    decomp: rows
    steps: [1, 4]
    dtype: float32
    pattern: [zeros, "constant:1000", row-ramp, "uniform:0:1"]
    filter: [none, zlib, zstd, blosc]
    shuffle: [none, byte]
  - <<: *floats
    filter: blosc
    shuffle: bit
  - &integers
    <<: *floats
    dtype: int32
    pattern: uniform:0:999
  - <<: *integers
    filter: blosc
    shuffle: bit
