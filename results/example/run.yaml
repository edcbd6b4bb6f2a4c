format: 1
bench: "0.1.0"
id: f07b11ba2c429da3
started_utc: "2026-12-25T05:16:39.600Z"
command: [build/bin/bench, --config, ompio-vs-romio, --set, api=mpiio, --set, 'decomp=rows,cols', --output, results/example]
config:
  name: ompio-vs-romio
  targets:
    tmp: /tmp
  rounds: 12
  repetitions: 2
  warmup: 1
  verify: true
  seed: 1
  timeout: auto
  budget: none
  precision: none
  isolate: false
  oversubscribe: false
  launcher: auto
  launcher_args: []
  matrix:
    api: mpiio
    ranks: max
    shape: [1024x2048, 16384x128]
    scaling: weak
    decomp: [rows, cols]
    io: [ompio, romio]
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
  vm:
    cpu: AMD EPYC
    kernel: "7.3.0-fc-v793"
    sockets: 1
    numa_nodes: 1
    cores: 2
    threads: 2
    memory_bytes: 25273536512
bindings:
  ranks=2;nodes=1;bind=none:
    vm: "0:0-1 1:0-1"
file_systems:
  tmp:
    path: /tmp
    type: ext4
    mount_options: rw,relatime,discard,no_prefetch_block_bitmaps,resv_strict,resuid=65534,resgid=65534
    free_bytes: 80302104576
    total_bytes: 270553174016
environment:
  inherited: {}
  added: {}
