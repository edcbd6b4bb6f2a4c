format: 1
bench: "0.1.0"
id: c3596f8f1fe09ebf
started_utc: "2026-12-31T13:04:16.311Z"
command: [bench, --config, k.yaml, --output, explained]
config:
  name: explained
  targets:
    tmp: /scratch
  rounds: 3
  repetitions: 1
  warmup: 0
  verify: true
  seed: 1
  timeout: auto
  budget: none
  precision: none
  pass_budget: none
  stop_when_clear: false
  isolate: false
  oversubscribe: false
  launcher: auto
  launcher_args: []
  matrix:
  - ranks: 2
    shape: 8192x64
    decomp: cols
    access: independent
  - workload: workloads/history.yaml
    ranks: 2
  - api: pnetcdf
    ranks: 2
    decomp: map:workloads/map.txt
  - api: posix
    ranks: 2
    shape: 64x64
    records: 100000
    stonewall: "0.001s"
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
  tmp:
    path: /scratch
    type: ext4
    mount_options: rw,relatime
    free_bytes: 77618151424
    total_bytes: 270553174016
environment:
  inherited:
    OMPI_MCA_mpi_yield_when_idle: 1
  added: {}
inputs:
  workloads/history.yaml: "294 bytes, hash b837f8ee7c763b29"
  workloads/map.txt: "56 bytes, hash eb7e9e0795d017ec"
