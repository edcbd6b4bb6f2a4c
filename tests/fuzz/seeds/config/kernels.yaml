matrix:
  - {kernel: alltoallw, shape: 8x8, to_decomp: cols, iterations: 10, pml: ob1, btl: sm+tcp}
  - {kernel: churn, api: netcdf, shape: 4, groups: 2, dtype: complex128, label: [a, "b,c"]}
  - {kernel: interleave, shape: 8x8, nodes: 1..max, ranks_per_node: 2, bind: core}
  - {shape: 9x9, scaling: weak, access: aggregate, steps: 3, files: per-node, fcoll: vulcan}
