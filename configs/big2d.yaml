# For a large 2-D array: ompio or ROMIO, ob1 or ucx, which file system, and from which size does it
# fail? Start it as `srun -N 2 -n 8 bench --config big2d.yaml`, with $SCRATCH on the second target.
# It writes netCDF-4; `--set api=mpiio` or `hdf5` or `pnetcdf` tries another library.
name: big2d
targets:
  tmp: /tmp
  scratch: ${SCRATCH}
rounds: 12
repetitions: 1
pass_budget: 500ms
stop_when_clear: true
matrix:
  # 8 and 64 MiB for each rank, so the array grows with the job. Split by rows, each rank has one
  # stretch of the file; split by columns, the ranks interleave, and collective I/O has work to do.
  - api: netcdf
    ranks: max
    scaling: weak
    shape: [1024x2048, 4096x4096]
    decomp: [rows, cols]
    io: [ompio, romio]
    pml: [ob1, ucx]
  # 1.8 and 2.2 GiB in one rank's call. Some stacks crash above 2 GiB, as with 100000x30000 on 4
  # ranks. One rank shows that at the least cost, given the fcoll that ompio chooses for many.
  - api: netcdf
    ranks: 1
    shape: [16000x30000, 20000x30000]
    io: [ompio, romio]
    fcoll: vulcan
    pml: ob1
