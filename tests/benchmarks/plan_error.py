#!/usr/bin/env python3
"""Checks `bench plan`, fitted on 16 to 256 MiB, against a measured write of 1 GiB.

The large write is a run of its own, as a real output would be. Exits 1 when a measured mean lies
outside the plan's bounds.
"""
import argparse
import sys
import tempfile
from pathlib import Path

from bench_runs import answer, read_rows, run

FLOATS_A_MIB = 262144


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("--fitted", type=int, nargs="+", default=[16, 32, 64, 128, 256],
                        metavar="MIB")
    parser.add_argument("--checked", type=int, default=1024, metavar="MIB")
    parser.add_argument("--apis", nargs="+", default=["mpiio", "hdf5"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--target", default=tempfile.gettempdir())
    return parser.parse_args()


def measure(options: argparse.Namespace, folder: Path, sizes: list[int]) -> Path:
    run(options.bench, folder, {
        "targets": {"tmp": options.target}, "rounds": options.rounds,
        "matrix": {"api": options.apis, "ranks": "max",
                   "shape": [f"{mib * 64}x{FLOATS_A_MIB // 64}" for mib in sizes]}})
    return folder


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        fitted = measure(options, Path(scratch) / "fitted", options.fitted)
        checked = measure(options, Path(scratch) / "checked", [options.checked])
        plans = answer(options.bench, "plan", fitted, "--size", f"{options.checked}MiB")
        means = {row["api"]: float(row["mean_s"]) for row in read_rows(checked / "summary.csv")}
    missed = False
    for plan in plans:
        time, low, high = (float(plan[key] or "nan")
                           for key in ("time_s", "time_s_lo", "time_s_hi"))
        mean = means[plan["api"]]
        missed |= not low <= mean <= high
        print(f"{plan['api']}: planned {time:.3g} s ({low:.3g} to {high:.3g}), "
              f"measured {mean:.3g} s, error {time / mean - 1:+.0%}; "
              f"held-out error {float(plan['model_error'] or 'nan'):.0%}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
