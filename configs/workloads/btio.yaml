# NAS BTIO, class A: five doubles for each cell of a 64x64x64 grid, appended step after step.
# Each of P ranks holds sqrt(P) cubes on a diagonal, so the rank count must be a square.
# Differs: 5 steps are written, where BTIO writes 40, and memory has no ghost cells.
# Scales with records=40, and with shape=102x102x102x5 or 162x162x162x5 for classes B and C.
api: mpiio
arrays:
  - {name: u, shape: 64x64x64x5, dtype: float64, decomp: diagonal, records: 5, pattern: smooth}
