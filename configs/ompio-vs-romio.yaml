# Which of Open MPI's two MPI-IO implementations writes faster here, ompio or ROMIO?
#
#   bench --config ompio-vs-romio --output results/io
#   bench compare results/io --by io
#
# On a cluster, add --set targets.tmp=$SCRATCH.
name: ompio-vs-romio
rounds: 12
matrix:
  io: [ompio, romio]
  api: [mpiio, netcdf]
  ranks: max
  scaling: weak                   # 8 MiB a rank, however many there are
  shape: [1024x2048, 16384x128]   # long and short runs of a rank's data in the file
  # Ranks interleave under cols and blocks. ROMIO writes plain rows independently, so rows alone
  # would not compare the two collective algorithms.
  decomp: [rows, cols, blocks]
