#!/usr/bin/env python3
"""Measures what bench itself costs and gains: memory, aggregation, the driver, and tune."""
import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Callable

from bench_runs import Rows, answer, call, read_rows, run
from ratios import alternate, ratio_of

MIB = 1 << 20
COLUMNS: dict[str, object] = {
    "api": "mpiio", "ranks": 2, "dtype": "int32", "shape": "262144x128", "decomp": "cols"}


def measure(options: argparse.Namespace, folder: Path, matrix: object, **settings: object) -> Rows:
    run(options.bench, folder, {"targets": {"tmp": options.target}, **settings, "matrix": matrix})
    return read_rows(folder / "summary.csv")


def worker_memory(options: argparse.Namespace, folder: Path) -> None:
    matrix = {"kernel": ["write", "read"], "api": ["posix", "mpiio"], "io": "romio", "ranks": 2,
              "scaling": "weak", "shape": "8192x16384"}
    for row in measure(options, folder, matrix, rounds=1, repetitions=1):
        beyond = int(row["peak_rss_bytes"]) - int(row["bytes"]) / 2
        print(f"{row['kernel']} {row['api']}: a block of 512 MiB, and {beyond / MIB:.0f} MiB more, "
              "libraries included")


def launch_speeds(folder: Path) -> dict[str, list[float]]:
    """For each label, the median MiB/s of each round."""
    speeds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in read_rows(folder / "samples.csv"):
        speeds[row["label"]][row["round"]].append(int(row["bytes"]) / MIB / float(row["total_s"]))
    return {label: [statistics.median(launch) for launch in rounds.values()]
            for label, rounds in speeds.items()}


def aggregation(options: argparse.Namespace, folder: Path) -> None:
    changes: dict[str, dict[str, object]] = {
        "aggregate": {"access": "aggregate"}, "collective": {}, "rows": {"decomp": "rows"}}
    matrix = [COLUMNS | change | {"io": "ompio", "label": label}
              for label, change in changes.items()]
    rows = measure(options, folder, matrix, rounds=12, repetitions=3, isolate=True)
    peaks = {row["label"]: int(row["peak_rss_bytes"]) / MIB for row in rows}
    speeds = launch_speeds(folder)
    for other in ("collective", "rows"):
        ratio = ratio_of(speeds["aggregate"], speeds[other])
        print(f"aggregate {ratio.first:.0f} MiB/s, {other} {ratio.second:.0f}: {ratio}; "
              f"{peaks['aggregate'] - peaks[other]:+.0f} MiB of memory a rank")


def watch_driver(options: argparse.Namespace, bench: Path, folder: Path,
                 cases: int) -> tuple[float, float]:
    """The driver's own CPU seconds and peak bytes, without its children's."""
    config = folder.with_suffix(".yaml")
    config.write_text(json.dumps({
        "targets": {"tmp": options.target}, "rounds": 1,
        "matrix": {"api": "posix", "ranks": 1, "sync": False,
                   "shape": [f"{rows + 1}x4" for rows in range(cases // 100)],
                   "label": [f"case{number}" for number in range(100)]}}), encoding="utf-8")
    driver = subprocess.Popen([bench, "--config", config, "--output", folder],
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    process, peak = Path(f"/proc/{driver.pid}"), 0
    while not os.waitid(os.P_PID, driver.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
        found = re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())
        peak = int(found[1]) * 1024 if found else peak
        time.sleep(0.002)
    seconds = int((process / "schedstat").read_text().split()[0]) / 1e9
    if driver.wait():
        sys.exit(f"the run of {cases} cases failed")
    return seconds, peak


def driver_scale(options: argparse.Namespace, folder: Path) -> None:
    folder.mkdir()
    sizes = (100, 1000, 10000)
    seen = [[watch_driver(options, options.bench, folder / f"{cases}-{turn}", cases)
             for cases in sizes] for turn in range(5)]
    for index, (what, scale) in enumerate([("microseconds", 1e6), ("bytes", 1)]):
        # The run of 100 cases stands for the fixed cost.
        few, many = ([scale * (turn[size][index] - turn[0][index]) / (sizes[size] - sizes[0])
                      for turn in seen] for size in (1, 2))
        ratio = ratio_of(many, few)
        print(f"driver {what} a case: {ratio.first:.0f} at 10,000 cases, {ratio.second:.0f} at "
              f"1,000: {ratio}")


def driver_against_other(options: argparse.Namespace, folder: Path) -> None:
    folder.mkdir()

    def microseconds_a_case(bench: Path) -> float:
        few, many = (watch_driver(options, bench, Path(tempfile.mkdtemp(dir=folder)), cases)[0]
                     for cases in (100, 2100))
        return 1e6 * (many - few) / 2000

    if options.other:
        ratio = alternate(partial(microseconds_a_case, options.bench),
                          partial(microseconds_a_case, options.other), 5)
        print(f"driver microseconds a case: {ratio.first:.0f}, and {ratio.second:.0f} for "
              f"{options.other}: {ratio}")


def tuning(options: argparse.Namespace, folder: Path) -> None:
    settings = {**COLUMNS, "budget": options.budget, "targets.tmp": options.target}
    start = time.monotonic()
    call(options.bench, "tune", "--output", folder,
         *(f"--set={key}={value}" for key, value in settings.items()))
    seconds = time.monotonic() - start
    if not (folder / "tuned.yaml").exists():
        print(f"tune, in {seconds:.0f} s: no confirmed gain")
        return
    row = answer(options.bench, "compare", folder, "--by", "label", "--best")[0]
    gain, low, high = (float(row[key]) for key in ("speedup", "speedup_lo", "speedup_hi"))
    print(f"tune, in {seconds:.0f} s: {gain:.2f} ({low:.2f} to {high:.2f}) with {row['tunables']}")


PARTS: dict[str, Callable[[argparse.Namespace, Path], None]] = {
    "memory": worker_memory, "aggregate": aggregation, "driver": driver_scale,
    "other": driver_against_other, "tune": tuning}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("--only", choices=list(PARTS))
    parser.add_argument("--other", type=Path, help="another build, for the driver's CPU time")
    parser.add_argument("--budget", default="30s", help="for tune")
    parser.add_argument("--target", default=tempfile.gettempdir())
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in [options.only] if options.only else PARTS:
            PARTS[name](options, Path(scratch) / name)


if __name__ == "__main__":
    main()
