#!/usr/bin/env python3
"""Counts how often `bench compare` is wrong on this machine.

Each pair is measured three times over, in separate launches: twice as it is, which must show no
difference, and once slowed 1.5-fold by a preloaded library, which must. Exits 1 with more than 10%
of false verdicts, or with fewer than 80% of the slowdowns found.
"""
import argparse
import math
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from bench_runs import Rows, answer, read_rows, run

SIDES = {"first": "1", "second": "1", "slowed": "1.5"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("--library", type=Path, help="slowdown.so (default: that build's)")
    parser.add_argument("--runs", type=int, default=20, help="runs, which share no launch")
    parser.add_argument("--pairs", type=int, default=5, help="pairs in each run, which do")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--shape", default="512x512")
    parser.add_argument("--target", default=tempfile.gettempdir())
    options = parser.parse_args()
    built = options.bench.resolve().parents[1] / "tests/benchmarks" / "slowdown.so"
    options.library = (options.library or built).resolve()
    if not options.library.is_file():
        parser.error(f"{options.library} does not exist: give --library")
    return options


def measure(options: argparse.Namespace, folder: Path, seed: int) -> Rows:
    run(options.bench, folder, {
        "targets": {"tmp": options.target}, "rounds": options.rounds, "seed": seed,
        "matrix": {
            "ranks": "max", "pml": "ob1", "shape": options.shape,
            "label": [f"pair{number}" for number in range(options.pairs)],
            "env": [{"LD_PRELOAD": str(options.library), "SIDE": side, "SLOWDOWN": factor}
                    for side, factor in SIDES.items()]}})
    return answer(options.bench, "compare", folder, "--by", "env")


def spreads(samples: Rows) -> tuple[list[float], list[float]]:
    """Standard deviations of log time: inside each launch, and between each case's launches."""
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        times[sample["case"]][sample["round"]].append(math.log(float(sample["total_s"])))
    return ([statistics.stdev(launch) for case in times.values() for launch in case.values()],
            [statistics.stdev([float(statistics.median(launch)) for launch in case.values()])
             for case in times.values()])


def main() -> int:
    options = parse_arguments()
    rows: Rows = []
    within: list[float] = []
    between: list[float] = []
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(options.runs):
            folder = Path(scratch) / f"run{number}"
            rows += measure(options, folder, number + 1)
            samples, launches = spreads(read_rows(folder / "samples.csv"))
            within += samples
            between += launches
    equal = [row for row in rows if "SIDE=second" in row["value"]]
    slowed = [row for row in rows if "SIDE=slowed" in row["value"]]
    false = sum(row["verdict"] in ("faster", "slower") for row in equal)
    found = sum(row["verdict"] == "slower" for row in slowed)
    factor = statistics.geometric_mean(1 / float(row["speedup"]) for row in slowed)
    print(f"false verdicts: {false} of {len(equal)} pairs of identical settings")
    print(f"slowdown found: {found} of {len(slowed)} pairs, measured as {factor:.2f}-fold")
    print(f"noise: {math.sqrt(statistics.fmean(s * s for s in within)):.0%} inside a launch, "
          f"{statistics.median(between):.0%} between launches ({options.rounds} rounds)")
    return int(false > 0.1 * len(equal) or found < 0.8 * len(slowed))


if __name__ == "__main__":
    sys.exit(main())
