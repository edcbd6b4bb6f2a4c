# Recorded from: queued.bin
# It stands for 1 file, which took the program 3.87 ms in all.
kernel: write
api: mpiio
ranks: 4
access: independent
nonblocking: true
sync: false
hints: cb_buffer_size=65536
arrays:
  - name: data
    shape: 1600
    dtype: float64
    decomp: rows
    steps: 4
