# How fast are the field's standard output patterns here, and does the MPI-IO component matter?
# Each workload's own file says what it imitates. They are small as shipped: --set scale=N grows them.
name: applications
rounds: 5
repetitions: 1
matrix:
  - workload: [flash, s3d, vpic, hacc, wrf, climate, io500-easy, io500-hard]
    io: [ompio, romio]
  # BTIO needs a square number of ranks.
  - workload: btio
    ranks: 4
    io: [ompio, romio]
