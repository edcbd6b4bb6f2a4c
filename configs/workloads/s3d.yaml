# S3D-IO's checkpoint: a combustion code's species, velocity, pressure and temperature.
# Ranks hold blocks of the last three axes, 40x40x40 each.
# Differs: the process grid is the most even one, where S3D takes it from the user.
# Scales with ranks, and with scale=N for blocks N times as deep.
api: pnetcdf
nonblocking: true
scaling: weak
dtype: float64
pattern: smooth
arrays:
  - {name: yspecies, shape: 11x40x40x40, decomp: "1x*x*x*"}
  - {name: u, shape: 3x40x40x40, decomp: "1x*x*x*"}
  - {name: pressure, shape: 40x40x40, decomp: blocks}
  - {name: temp, shape: 40x40x40, decomp: blocks}
