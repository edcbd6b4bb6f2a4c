#!/usr/bin/env python3
"""Sets `bench plan` against storage whose limits are known, through tests/preload/throttle.c.

Each storage is measured on 1 to 8 ranks, and planned for 64 times the largest size on 32 ranks.
Exits 1 when a plan is off by 15% or more, its bounds miss the truth, or they are not as narrow or
as wide as the run allows. The storages that need two nodes are measured with --two-nodes:

    sudo tests/cluster/mini-slurm 2 salloc -N2 -n8 tests/benchmarks/plan_limits.py ... --two-nodes
"""
import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench_runs import answer, run

SIZES_MIB = (16, 32, 64)
GROWTH, RANKS = 64, 32
MOST_ERROR, NARROW = 0.15, 2


@dataclass
class Storage:
    name: str
    limits: dict[str, int]  # MiB/s
    nodes: int  # planned for
    true_mib_s: float
    narrow: bool


ONE_NODE = [
    Storage("120 in all", {"RANK": 50, "TARGET": 120}, 1, 120, True),
    Storage("120 for each node's own disk", {"RANK": 50, "NODE": 120}, 4, 480, True),
    Storage("no plateau", {"RANK": 50}, 1, 1600, False),
]
TWO_NODES = [
    Storage("120 in all, shared", {"RANK": 50, "TARGET": 120}, 8, 120, True),
    Storage("70 for each node, shared", {"RANK": 50, "NODE": 70}, 2, 140, True),
    Storage("70 for each node, shared, on more nodes", {"RANK": 50, "NODE": 70}, 8, 560, False),
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--two-nodes", action="store_true", help="inside such an allocation")
    return parser.parse_args()


def measure(options: argparse.Namespace, storage: Storage, scratch: Path) -> Path:
    folder = scratch / "-".join(f"{name}{rate}" for name, rate in storage.limits.items())
    if folder.exists():
        return folder
    (scratch / "data").mkdir(exist_ok=True)
    variables = {"LD_PRELOAD": str(options.build.resolve() / "tests/preload/throttle.so"),
                 "THROTTLE_PATH": str(scratch / "data"), "THROTTLE_STATE": str(scratch),
                 **{f"THROTTLE_{name}": str(rate) for name, rate in storage.limits.items()}}
    # Without the sync, the machine's own disk has no say.
    run(options.build / "bin/bench", folder, {
        "targets": {"disk": str(scratch / "data")}, "rounds": options.rounds, "repetitions": 1,
        "warmup": 0, "oversubscribe": True,
        "matrix": {"api": "posix", "ranks": [1, 2, 4, 8], "sync": False, "env": variables,
                   "shape": [f"{mib * 64}x4096" for mib in SIZES_MIB]}})
    return folder


def holds(options: argparse.Namespace, storage: Storage, scratch: Path) -> bool:
    mib = GROWTH * max(SIZES_MIB)
    [plan] = answer(options.build / "bin/bench", "plan", measure(options, storage, scratch),
                    "--size", f"{mib}MiB", "--ranks", RANKS, "--nodes", storage.nodes)
    time, low, high = (float(plan[key]) for key in ("time_s", "time_s_lo", "time_s_hi"))
    truth = mib / storage.true_mib_s
    good = (abs(time / truth - 1) < MOST_ERROR and low <= truth <= high
            and (high < NARROW * low) == storage.narrow)
    print(f"{storage.name}: planned {time:.3g} s ({low:.3g} to {high:.3g}, {high / low:.2f}-fold), "
          f"truth {truth:.3g} s, error {time / truth - 1:+.1%}, limit: {plan['limit'] or 'unknown'}"
          + ("" if good else "  MISSED"))
    return good


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = [holds(options, storage, Path(scratch).resolve())
                    for storage in (TWO_NODES if options.two_nodes else ONE_NODE)]
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
