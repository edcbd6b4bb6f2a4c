#!/usr/bin/env python3
"""Measures the peak memory of `bench compare` on a large run, made of copies of the example's rows.

Give an older `bench` as well, for the ratio between the two.
"""
import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench_runs import read_rows

EXAMPLE = Path(__file__).resolve().parents[2] / "results" / "example"


def write_copies(folder: Path, copies: int) -> int:
    """Each copy of the example's cases has its own label. Returns the number of samples."""
    shutil.copy(EXAMPLE / "run.yaml", folder)
    for name in "summary.csv", "samples.csv":
        rows = read_rows(EXAMPLE / name)
        with open(folder / name, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            for copy in range(copies):
                writer.writerows(row | {"case": f"{row['case'][:9]}{copy:08x}", "label": f"n{copy}"}
                                 for row in rows)
    return copies * len(rows)


def peak_bytes(*command: object) -> int:
    child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, nargs="+", help="such as build/bin/bench")
    parser.add_argument("--samples", type=int, default=384000)
    options = parser.parse_args()
    copies = max(1, options.samples // len(read_rows(EXAMPLE / "samples.csv")))
    with tempfile.TemporaryDirectory() as scratch:
        samples = write_copies(Path(scratch), copies)
        peaks = [peak_bytes(bench, "compare", scratch, "--by", "io") for bench in options.bench]
    for bench, peak in zip(options.bench, peaks):
        print(f"{bench}: {peak / 2**20:.0f} MiB for {samples} samples, {peak / samples:.0f} bytes "
              f"each, {peak / peaks[0]:.1f} times the first")


if __name__ == "__main__":
    main()
