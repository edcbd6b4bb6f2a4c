format: 1
bench: "0.1.0"
id: c4ea8be1129a879a
started_utc: "2026-12-25T14:56:59.445Z"
command: [bench, --config, interrupted.yaml, --output, interrupted]
config:
  name: interrupted
  targets:
    scratch: /scratch
  rounds: 3
  repetitions: 2
  warmup: 0
  verify: true
  seed: 1
  timeout: auto
  budget: none
  precision: none
  isolate: false
  oversubscribe: true
  launcher: auto
  launcher_args: []
  matrix:
  - api: [mpiio, netcdf]
    ranks: 2
    shape: 64x64
    dtype: float64
    sync: false
    pml: ob1
    mca:
      io_ompio_cycle_buffer_size: 65536
  - api: posix
    ranks: 2
    shape: 64x64
    pattern: uniform:-5:5
    files: per-rank
    pml: ob1
    mca:
      io_ompio_cycle_buffer_size: 65536
allocation:
  launcher: mpirun
  max_ranks: 2
  max_nodes: 1
versions:
  mpi: Open MPI v4.1.4
  hdf5: "1.10.8"
  netcdf: "4.9.0"
  pnetcdf: "1.12.3"
  zlib: "1.2.13"
  lzf: "1.5"
  blosc: "1.21.3"
  zstd: "1.5.4"
  hwloc: "2.9.0"
  compiler: "12.2.0"
hosts:
  node1:
    cpu: AMD EPYC
    kernel: "6.1.0"
    sockets: 1
    numa_nodes: 1
    cores: 2
    threads: 2
    memory_bytes: 25273536512
bindings:
  ranks=2;nodes=1;bind=none:
    node1: "0:0-1 1:0-1"
file_systems:
  scratch:
    path: /scratch
    type: ext4
    mount_options: rw,relatime
    free_bytes: 81938055168
    total_bytes: 270553174016
environment:
  inherited: {}
  added:
    OMPI_ALLOW_RUN_AS_ROOT: 1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1
