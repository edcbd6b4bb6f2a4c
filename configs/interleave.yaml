# Does one file stay readable through open handles while another, of compound records, is recreated?
name: interleave
rounds: 1
matrix:
  kernel: interleave
  api: [hdf5, netcdf]
  ranks: [1, max]
  dtype: complex128
  groups: 2
  variables: 2
  shape: 256x16
  iterations: 200
