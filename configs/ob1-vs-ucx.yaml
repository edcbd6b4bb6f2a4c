# Does the point-to-point layer, ob1 or ucx, matter to collective writes and to transposes?
#
#   bench --config ob1-vs-ucx --output results/pml
#   bench compare results/pml --by pml
#
# On one node this compares two routes through shared memory: run it on several to try the fabric.
name: ob1-vs-ucx
rounds: 12
matrix:
  - kernel: write
    pml: [ob1, ucx]
    io: [ompio, romio]
    ranks: max
    scaling: weak                 # 1 and 16 MiB a rank
    shape: [512x512, 2048x2048]
    decomp: cols                  # so that the ranks exchange data before they write
  - kernel: alltoallw             # the exchange alone, without storage
    pml: [ob1, ucx]
    ranks: max
    scaling: weak
    shape: [256x256, 1024x1024]
    iterations: 40
