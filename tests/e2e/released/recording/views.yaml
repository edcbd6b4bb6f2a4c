# Recorded from: views.bin
# It stands for 1 file, which took the program 32.4 ms in all.
kernel: write
api: mpiio
ranks: 4
access: collective
sync: false
hints: cb_buffer_size=65536
arrays:
  - name: data
    shape: 10x12
    dtype: float32
    decomp: cols
  - name: data-1
    shape: 64
    dtype: int32
    decomp: cyclic:2
  - name: data-2
    shape: 12
    dtype: float64
    decomp: map:map-1.txt
