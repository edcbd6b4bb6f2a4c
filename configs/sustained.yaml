# What rate does the storage keep up, and where does the page cache stop helping?
#
#   bench --config sustained --output results/sustained
#   bench plot results/sustained            # see the figure `rate`
#
# Each pass writes for 30 s, and may fill nine tenths of the target's free space. With verification,
# a target takes about ten minutes. On a node with much memory, raise stonewall until the rate drops.
name: sustained
targets:
  tmp: /tmp
  scratch: ${SCRATCH}             # skipped when it is not set
rounds: 3
repetitions: 1
warmup: 0
matrix:
  api: posix                      # the one that can bypass the cache on any stack
  ranks: max
  scaling: weak
  shape: 4096x1024                # 16 MiB a rank in each record
  records: 10000                  # only a limit
  stonewall: 30s
  direct: [false, true]
