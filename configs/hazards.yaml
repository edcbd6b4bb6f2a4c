# Which legal uses of MPI-IO does this stack get wrong, and under which components? A failure here
# is a fault of the installed libraries. `bench doctor` runs the same, and says what it means.
name: hazards
rounds: 1
repetitions: 4  # some faults strike only sometimes
verify: last    # a hazard checks every sample anyway, and this ends it at the first wrong one
warmup: 0
timeout: 20s
oversubscribe: true
matrix:
  kernel: hazard
  hazard: [nonblocking-cyclic, stacked-view, padded-struct, holes, append, colon, small-writes,
           cartesian, locks, coordinates]
  ranks: 4  # with fewer, ompio does not aggregate
  io: [ompio, romio]
  fcoll: [default, vulcan, dynamic, dynamic_gen2, individual, two_phase]
