#!/usr/bin/env python3
"""Counts how often `bench compare` is wrong on this machine.

Each pair is measured three times over, in separate launches: twice as it is, which must show no
difference, and once slowed 1.5-fold by a preloaded library, which must. Exits 1 with more than 10%
of false verdicts, or with fewer than 80% of the slowdowns found.

With --overall it counts the verdicts of `compare --overall` instead, in about 2 minutes. Each side
is then a launch of four workloads. Exits 1 if the false verdicts are beyond what a rate of 5% would
give 19 times in 20.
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
    parser.add_argument("--overall", action="store_true", help="check --overall, in one run")
    parser.add_argument("--pairs", type=int, help="pairs in each run: 5, or 50 with --overall")
    parser.add_argument("--rounds", type=int, help="12, or 4 with --overall")
    parser.add_argument("--shape", default="512x512")
    parser.add_argument("--target", default=tempfile.gettempdir())
    options = parser.parse_args()
    options.pairs = options.pairs or (50 if options.overall else 5)
    options.rounds = options.rounds or (4 if options.overall else 12)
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


def beyond_chance(false: int, trials: int) -> bool:
    """Whether a rate of 5% gives this many false verdicts less than one time in 20."""
    return sum(math.comb(trials, count) * 0.05**count * 0.95**(trials - count)
               for count in range(false)) > 0.95


def check_overall(options: argparse.Namespace, folder: Path) -> int:
    """No two trials of a kind share a launch. The labels of a side are equal settings that do."""
    equal, slowed = range(2 * options.pairs), range(options.pairs // 5)
    sides = {f"s{n}": "1" for n in equal} | {f"t{n}": "1.5" for n in slowed}
    run(options.bench, folder, {
        "targets": {"tmp": options.target}, "rounds": options.rounds,
        "matrix": {
            "ranks": "max", "pml": "ob1", "shape": options.shape, "api": ["mpiio", "posix"],
            "label": ["a", "b"],
            "env": [{"LD_PRELOAD": str(options.library), "SIDE": side, "SLOWDOWN": factor}
                    for side, factor in sides.items()]}})

    def verdict(axes: str, *names: str) -> str:
        rows = answer(options.bench, "compare", folder, "--by", axes, "--overall",
                      "--where", "env.SIDE=" + ",".join(names))
        return next(row["verdict"] for row in rows if row["verdict"] != "baseline")

    failed = False
    for name, verdicts in {
        "in separate launches": [verdict("env", f"s{n}", f"s{n + 1}") for n in equal[::2]],
        "in one launch": [verdict("label", f"s{n}") for n in equal],
    }.items():
        false = verdicts.count("faster") + verdicts.count("slower")
        print(f"false overall verdicts, {name}: {false} of {len(verdicts)}")
        failed |= beyond_chance(false, len(verdicts))
    found = sum(verdict("env", f"s{n}", f"t{n}") == "slower" for n in slowed)
    print(f"1.5-fold slowdown found: {found} of {len(slowed)} ({options.rounds} rounds)")
    return int(failed)


def main() -> int:
    options = parse_arguments()
    if options.overall:
        with tempfile.TemporaryDirectory() as scratch:
            return check_overall(options, Path(scratch) / "run")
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
