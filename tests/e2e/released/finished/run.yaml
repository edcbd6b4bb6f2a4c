format: 1
bench: "0.1.0"
id: cf8e4dff7c65f6d2
started_utc: "2026-12-25T14:56:41.907Z"
command: [bench, --config, finished.yaml, --output, finished]
config:
  name: finished
  targets:
    scratch: /scratch
  rounds: 3
  repetitions: 1
  warmup: 1
  verify: true
  seed: 7
  timeout: auto
  budget: none
  precision: none
  isolate: false
  oversubscribe: true
  launcher: auto
  launcher_args: []
  matrix:
  - ranks: 2
    shape: [64x64, 256x64]
    decomp: cols
    io: [ompio, romio]
    pml: ob1
    hints:
      cb_nodes: 1
  - api: hdf5
    ranks: 2
    shape: 40x30
    dtype: int16
    variables: 2
    groups: 2
    pattern: smooth
    label: "=a;b é"
    chunk: 10x30
    filter: zlib:4
    shuffle: byte
    alignment: 4096
    pml: ob1
  - kernel: read
    api: pnetcdf
    ranks: 2
    shape: 8x6
    scaling: weak
    records: 2
    cache: warm
    write_ranks: 1
    access: aggregate
    steps: 2
    pml: ob1
  - api: pnetcdf
    ranks: 2
    shape: 8x8
    dtype: complex128
    pml: ob1
  - ranks: 2
    shape: 8x8
    pml: ob1
    env:
      FAULT: crash
      FAULT_RANK: 1
  - kernel: alltoallw
    ranks: 2
    shape: 16x16
    iterations: 40
    pml: ob1
    env:
      FAULT: leak
      FAULT_AMOUNT: 65536
      FAULT_IN: MPI_Alltoallw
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
    free_bytes: 81945075712
    total_bytes: 270553174016
environment:
  inherited:
    LD_PRELOAD: faults.so
  added:
    OMPI_ALLOW_RUN_AS_ROOT: 1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1
