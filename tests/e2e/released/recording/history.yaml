# Recorded from: history.nc
# It stands for 1 file, which took the program 57.5 ms in all.
kernel: write
api: pnetcdf
ranks: 4
access: collective
nonblocking: true
sync: false
attributes: 1
compute: 0.050s
arrays:
  # In the program: t0 ... t4
  - name: t
    variables: 5
    records: 3
    shape: 20
    dtype: float32
    decomp: map:map-2.txt
    memory_dtype: float64
