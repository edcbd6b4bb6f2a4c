matrix:
  api: [hdf5, pnetcdf]
  shape: 16x32x8
  decomp: 1x*x*
  dtype: float64
  layout: chunked
  chunk: [rank, 4x4x4]
  filter: [gzip, "blosc:zstd:3", "plugin:307:1,2"]
  shuffle: byte
  records: 2
  variables: 3
  alignment: 1 MiB
  pattern: uniform:-1:1
  hints: [{}, {cb_nodes: 2, note: "a;b"}]
  mca: btl_tcp_if_include=lo,eth0
  env: {A: ""}
