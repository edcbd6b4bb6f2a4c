name: every setting
targets:
  tmp: ${TMPDIR:-/tmp}/a$$b/$${c}$$$$/$$HOME
  lustre: ${SCRATCH}/x
  home: ~/données
rounds: "3"
repetitions: 2
warmup: 0
verify: no
seed: 1_000
timeout: 1h30m
budget: 01:30:00
precision: 5%
isolate: true
oversubscribe: on
launcher: mpiexec -n {ranks} --host='{hosts}' {command}
launcher_args: [--mpi=pmix, "a b"]
matrix: {shape: 1e3 x 3_000, target: [tmp, home], stripe_count: 4, stripe_size: 4 MiB}
