# Recorded from: blocks000.bin
# It stands for 3 files, which took the program 159 ms in all.
# Approximated, 0.3% of the bytes: independent calls become collective.
kernel: write
api: mpiio
ranks: 4
access: collective
sync: true
hints: cb_buffer_size=65536
arrays:
  - name: data
    shape: 5
    dtype: int32
    decomp: root
  - name: data-1
    variables: 2
    shape: 16x24
    dtype: float64
    decomp: blocks
