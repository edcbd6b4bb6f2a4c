# Does opening and closing a file with compound types leak?
# netCDF-C 4.9.0 and 4.10.0 lose 23 KiB and 40 HDF5 ids in each cycle; 4.9.0 loses 2 KiB even with
# float64 variables. The hdf5 API is the control.
name: compound-churn
rounds: 1
repetitions: 1
matrix:
  kernel: churn
  api: [netcdf, hdf5]
  ranks: 1
  groups: 10
  variables: 20
  shape: 64
  dtype: [complex128, float64]
  iterations: 1000
