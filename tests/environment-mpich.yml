# The stack of the `mpich` stage of scripts/test.
name: bench-mpich
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - pkg-config
  - mpich=5
  - hdf5=*=mpi_mpich*
  - libnetcdf=*=mpi_mpich*
  - libpnetcdf=*=mpi_mpich*
  - libhwloc
  - yaml
  - zlib
