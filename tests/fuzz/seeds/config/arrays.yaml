api: hdf5
hints: {cb_nodes: 2}
records: 2
compute: 1ms
scale: 2
arrays:
  - {name: u, variables: 3, shape: 7x9, decomp: "scattered:2", memory_dtype: float64, attributes: 1}
  - {name: v, shape: 4x6x6, decomp: "1x*x*", halo: 1, imbalance: 20%, filter: lzf, chunk: 2x3x3}
  - {shape: 1, decomp: root, records: 0}
