#!/usr/bin/env python3
"""Gives the error of `bench plan` at four times the largest size that it was shown.

One run measures the small sizes, and a second one the large, as a real output would be. Each large
size is planned from those of a quarter of it or less. Exits 1 when the median error is over 20%.
"""
import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from bench_runs import answer, read_rows, run

GROWTH = 4
MOST_MEDIAN_ERROR = 0.2
SIZES_IN_A_FIT = 5


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("--checked", type=int, nargs="+", default=[128, 256, 512, 1024],
                        metavar="MIB", help="the large sizes, each a multiple of 64")
    parser.add_argument("--apis", nargs="+", default=["mpiio", "hdf5"])
    parser.add_argument("--rounds", type=int, default=5, help="of the small sizes")
    parser.add_argument("--checked-rounds", type=int, default=3)
    parser.add_argument("--target", default=tempfile.gettempdir())
    parser.add_argument("--output", type=Path, help="keep the two runs here, or reuse them")
    return parser.parse_args()


def shape(mib: int) -> str:
    return f"{mib * 64}x4096"


def fitted_sizes(checked: int) -> list[int]:
    return [checked // GROWTH >> halvings for halvings in range(SIZES_IN_A_FIT)]


def measure(options: argparse.Namespace, folder: Path, sizes: list[int], rounds: int) -> Path:
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        run(options.bench, folder, {
            "targets": {"tmp": options.target}, "rounds": rounds, "verify": False,
            "matrix": {"api": options.apis, "ranks": "max", "dtype": "float32",
                       "shape": [shape(mib) for mib in sizes]}})
    return folder


def errors(options: argparse.Namespace, folder: Path) -> list[float]:
    small = sorted({mib for checked in options.checked for mib in fitted_sizes(checked)})
    fitted = measure(options, folder / "fitted", small, options.rounds)
    checked = measure(options, folder / "checked", options.checked, options.checked_rounds)
    found = []
    for row in read_rows(checked / "summary.csv"):
        mib, mean = int(row["bytes"]) >> 20, float(row["mean_s"])
        [plan] = answer(options.bench, "plan", fitted, "--size", f"{mib}MiB",
                        "--where", f"api={row['api']}",
                        "--where", "shape=" + ",".join(map(shape, fitted_sizes(mib))))
        time, low, high = (float(plan[key]) for key in ("time_s", "time_s_lo", "time_s_hi"))
        found.append(abs(time / mean - 1))
        print(f"{row['api']}, {mib} MiB: planned {time:.3g} s ({low:.3g} to {high:.3g}), measured "
              f"{mean:.3g} s, error {time / mean - 1:+.0%}"
              + ("" if low <= mean <= high else ", outside the bounds"))
    return found


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        found = errors(options, options.output or Path(scratch))
    median = statistics.median(found)
    print(f"median error {median:.0%} (target: under {MOST_MEDIAN_ERROR:.0%}), "
          f"largest {max(found):.0%}")
    return int(median >= MOST_MEDIAN_ERROR)


if __name__ == "__main__":
    sys.exit(main())
