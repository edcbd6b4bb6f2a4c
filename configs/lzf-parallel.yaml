# Does a parallel write with LZF work here? This small case has segfaulted on a cluster whose zlib
# worked. Read the `status` column. The last block tries the site's own LZF plugin in place of
# ours, and is skipped where HDF5_PLUGIN_PATH has none.
name: lzf-parallel
rounds: 2
repetitions: 1
oversubscribe: true
isolate: true
matrix:
  - &workload
    api: [hdf5, netcdf]
    ranks: 4
    shape: 4x1000
    dtype: int32
    chunk: 1x1000
    pattern: [smooth, random]
    filter: [lzf, zlib]
    fill: [false, true]
  - <<: *workload
    filter: "plugin:32000"
