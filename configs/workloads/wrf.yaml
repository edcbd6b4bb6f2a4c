# WRF's history file: 202 record variables of a weather model, on a grid of ranks over the map.
# 122 are surfaces and 25 have levels, of which the winds and the geopotential are staggered by one.
# Differs: the domain is a tenth of 1900x1300x34 along each side, the 55 small variables have two
# shapes only, and the attributes are generated.
# Scales with records=N, and with scale=N for N times the rows: 100 gives the real size.
api: pnetcdf
records: 1
attributes: 5
pattern: smooth
decomp: "1x*x*"
arrays:
  - {name: surface, variables: 122, shape: 130x190, decomp: blocks}
  - {name: volume, variables: 20, shape: 34x130x190}
  - {name: U, shape: 34x130x191}
  - {name: V, shape: 34x131x190}
  - {name: interface, variables: 3, shape: 35x130x190}
  - {name: profile, variables: 15, shape: 34, decomp: root}
  - {name: scalar, variables: 40, shape: 1, decomp: root}
