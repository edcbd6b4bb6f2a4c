# HACC-IO: a cosmology code's particles, of 38 bytes each in nine arrays.
# Each rank has 250,000 particles, and writes its part of each array with an independent call.
# Differs: an array is whole in the file, where HACC-IO keeps a rank's nine parts together, and
# there is no header. Scales with ranks, and with scale=N for N times the particles.
api: mpiio
access: independent
scaling: weak
decomp: rows
shape: 250000
arrays:
  - {name: xx}
  - {name: yy}
  - {name: zz}
  - {name: vx}
  - {name: vy}
  - {name: vz}
  - {name: phi}
  - {name: pid, dtype: int64}
  - {name: mask, dtype: int16}
