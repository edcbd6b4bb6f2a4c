# Which chunk shape should I use, and what does the wrong one cost?
# Ranks hold rows of the array. The chunks run along them, across them (so that ranks share each
# chunk), and in squares: small, large, and one that leaves partial edges.
name: chunking
rounds: 5
repetitions: 1
matrix:
  - &workload
    kernel: [write, read]
    api: [hdf5, netcdf]
    shape: 2048x4096
    pattern: smooth
  - &chunked
    <<: *workload
    chunk: [auto, rank, 64x4096, 2048x128, 64x64, 512x512, 500x500]
    layout: chunked
  - <<: *chunked
    filter: "zstd:1"
    shuffle: byte
