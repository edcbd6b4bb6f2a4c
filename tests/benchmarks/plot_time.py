#!/usr/bin/env python3
"""Times `bench plot` on made-up runs of 100,000 samples, in few cases and in many.

Several programs take turns. Exits 1 when the first one needs 10 s or more for any run.
"""
import argparse
import csv
import itertools
import math
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench_runs import call

SAMPLES = 100_000
ROUNDS = 10
MOST_SECONDS = 10
FEW = {"io": ["ompio", "romio"], "target": ["tmp", "scratch"]}
SOME = {**FEW, "pml": ["ob1", "ucx"], "ranks": ["2", "4", "8", "16", "32"],
        "shape": [f"{256 << doublings}x4096" for doublings in range(5)]}
MANY = {**SOME, "api": ["mpiio", "hdf5", "netcdf", "pnetcdf", "posix"], "kernel": ["write", "read"]}


def write_table(path: Path, rows: list[dict[str, object]]) -> None:
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_run(folder: Path, axes: dict[str, list[str]]) -> int:
    """Returns the number of cases."""
    noise = random.Random(1)
    points = list(itertools.product(*axes.values()))
    summary: list[dict[str, object]] = []
    samples: list[dict[str, object]] = []
    for number, point in enumerate(points):
        case = {"case": f"c{number:016x}", "shape": "4096x4096", "ranks": "4",
                **dict(zip(axes, point))}
        mib = 4 * math.prod(map(int, case["shape"].split("x"))) >> 20
        level = mib / noise.uniform(300, 900)
        rounds = [[level * noise.lognormvariate(0, 0.2)
                   for _ in range(SAMPLES // len(points) // ROUNDS)] for _ in range(ROUNDS)]
        typical = statistics.geometric_mean(map(statistics.median, rounds))
        summary.append({**case, "status": "ok", "verified": "yes", "rounds": ROUNDS,
                        "bytes": mib << 20, "time_s": typical, "mib_s": mib / typical,
                        "mib_s_lo": 0.9 * mib / typical, "mib_s_hi": 1.1 * mib / typical,
                        "transfer_s": 0.7 * typical, "sync_s": 0.3 * typical})
        samples += [{**case, "round": at, "total_s": seconds}
                    for at, times in enumerate(rounds, 1) for seconds in times]
    folder.mkdir()
    write_table(folder / "summary.csv", summary)
    write_table(folder / "samples.csv", samples)
    (folder / "run.yaml").write_text("format: 1\n", encoding="utf-8")
    return len(points)


def seconds_to_plot(bench: Path, folder: Path) -> float:
    start = time.monotonic()
    call(bench, "plot", folder)
    return time.monotonic() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, nargs="+", help="the program, and others to compare")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    slowest = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        for number, axes in enumerate((FEW, SOME, MANY)):
            folder = Path(scratch) / str(number)
            cases = write_run(folder, axes)
            turns = [[seconds_to_plot(bench, folder) for bench in options.bench]
                     for _ in range(options.turns)]
            medians = [statistics.median(times) for times in zip(*turns)]
            slowest = max(slowest, medians[0])
            print(f"{cases} cases: " + ", ".join(f"{median:.1f} s" for median in medians))
    return int(slowest >= MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
