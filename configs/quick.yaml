# Does the stack work at all? Every API, both MPI-IO components and both pmls, in under a minute.
name: quick
rounds: 3
repetitions: 2
matrix:
  - kernel: [write, read]
    api: [mpiio, hdf5, netcdf, pnetcdf, posix]
    ranks: [1, 2]
    shape: [512x512, 2048x2048]
    io: [ompio, romio]
    pml: ob1
  - kernel: write
    api: mpiio
    ranks: 2
    shape: [512x512, 2048x2048]
    io: [ompio, romio]
    pml: ucx
