# Does memory grow with each MPI_Alltoallw over subarray types?
# The openib transport of Open MPI 3.1 and 4.0 did that; add `--set btl=openib+sm` where there is one.
name: alltoallw-leak
rounds: 1
matrix:
  kernel: alltoallw
  dtype: float64
  shape: 256x256
  iterations: 5000
  exchange: [subarray, subarray-recreate, nonblocking]
  pml: [ob1, ucx]
