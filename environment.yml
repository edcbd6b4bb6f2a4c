# Everything that building, running and plotting need, without root: see docs/install.md.
name: bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - meson
  - ninja
  - pkg-config
  - openmpi=5
  - hdf5=*=mpi_openmpi*
  - libnetcdf=*=mpi_openmpi*
  - libpnetcdf=1.15=mpi_openmpi*
  - libhwloc
  - yaml
  - zlib
  - liblzf
  - blosc
  - zstd
  - cmocka
  - python
  - matplotlib-base
  - pyyaml
