# Recorded from: apart.3
# It stands for 1 file, which took the program 2.24 ms in all.
kernel: write
api: mpiio
ranks: 4
files: per-rank
access: independent
sync: false
hints: cb_buffer_size=65536
arrays:
  - name: data
    shape: 200
    dtype: float64
    decomp: rows
