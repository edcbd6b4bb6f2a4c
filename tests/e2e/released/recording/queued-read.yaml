# Recorded from: queued.bin
# It stands for 1 file, which took the program 5.08 ms in all.
kernel: read
api: mpiio
ranks: 4
access: collective
hints: cb_buffer_size=65536
cache: warm                   # the program had just written the file
arrays:
  - name: data
    shape: 1600
    dtype: float64
    decomp: rows
