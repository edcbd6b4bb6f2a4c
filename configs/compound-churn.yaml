# Does opening and closing a file with compound types leak?
# netCDF-C 4.9.0 loses HDF5 type ids in each cycle. The float64 file and the hdf5 API are controls.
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
