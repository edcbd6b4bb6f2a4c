# Which pml and transport redistribute an array fastest, as a parallel FFT does?
name: transpose
rounds: 5
matrix:
  - kernel: alltoallw
    dtype: complex128
    shape: [256x256, 2048x2048]
    exchange: [subarray, packed]
    iterations: 40
    pml: [ob1, ucx]
    btl: [sm+tcp, tcp] # shared memory within a node, against TCP everywhere
  - kernel: alltoallw # pencils, on row and column communicators
    dtype: complex128
    shape: 128x128x128
    decomp: 1x*x*
    to_decomp: "*x1x*"
    iterations: 40
    pml: [ob1, ucx]
    btl: [sm+tcp, tcp]
