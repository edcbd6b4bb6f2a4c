#!/usr/bin/env python3
"""Sets bench beside e3sm_io on E3SM's F case, and prints ratios with 95% intervals.

e3sm_io must be built with PnetCDF, against the same MPI as bench. Its F case is the first history
file of the atmosphere; the map is one such as E3SM-IO's datasets/map_f_case_16p.nc.
"""
import argparse
import itertools
import json
import os
import re
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from bench_runs import AS_ROOT, COMPONENTS, output_of, read_rows, run
from ratios import alternate

# What e3sm_io sets. It does not sync.
HINTS = {"romio_cb_write": "enable", "nc_var_align_size": 1, "nc_in_place_swap": "enable"}
OWN_DRIVER_HINTS = {key: value for key, value in HINTS.items() if key.startswith("nc_")}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("e3sm_io", type=Path)
    parser.add_argument("map", type=Path)
    parser.add_argument("--only", choices=["fidelity", "aggregate", "tune", "driver"],
                        help="driver sets aggregate beside PnetCDF 1.15's own, without e3sm_io")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 16])
    parser.add_argument("--io", nargs="+", choices=list(COMPONENTS), default=list(COMPONENTS))
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--budget", default="2m", help="for tune")
    parser.add_argument("--target", default=tempfile.gettempdir())
    options = parser.parse_args()
    if options.only != "driver" and not os.access(options.e3sm_io, os.X_OK):
        parser.error(f"{options.e3sm_io} is not a program")
    if options.pairs < 2:
        parser.error("an interval needs at least 2 pairs")
    return options


def f_case(map_file: Path) -> dict[str, object]:
    """414 variables of doubles. Those that one rank writes are taken as single values."""
    first, surface, column = (f"map:{map_file.resolve()}:D{number}" for number in (1, 2, 3))
    return {"api": "pnetcdf", "nonblocking": True, "dtype": "float64", "attributes": 3, "arrays": [
        {"name": "position", "variables": 2, "decomp": surface},
        {"name": "area", "decomp": first},
        {"name": "constant", "variables": 12, "shape": 1, "decomp": "root"},
        {"name": "clock", "variables": 15, "shape": 1, "decomp": "root", "records": 1},
        {"name": "surface", "variables": 321, "decomp": surface, "records": 1},
        {"name": "column", "variables": 63, "decomp": column, "records": 1}]}


def bench_seconds(options: argparse.Namespace, ranks: int, io: str, access: str) -> float:
    """One sample in a fresh launch, as e3sm_io has."""
    with tempfile.TemporaryDirectory() as scratch:
        workload, folder = Path(scratch) / "f_case.yaml", Path(scratch) / "run"
        workload.write_text(json.dumps(f_case(options.map)), encoding="utf-8")
        run(options.bench, folder, {
            "targets": {"tmp": options.target}, "oversubscribe": True, "rounds": 1, "warmup": 0,
            "repetitions": 1, "timeout": "10m",
            "matrix": {"workload": str(workload), "ranks": ranks, "io": io, "access": access,
                       "sync": False, "hints": HINTS if io != "default" else OWN_DRIVER_HINTS}})
        row = read_rows(folder / "summary.csv")[0]
        if io == "default" and row["driver_used"] != "gio":
            sys.exit("this bench is not built with PnetCDF 1.15, which has a driver of its own")
        return float(row["time_s"])


def e3sm_command(options: argparse.Namespace, ranks: int, folder: str) -> list[object]:
    return ["mpirun", "-n", ranks, "--oversubscribe", "--bind-to", "none", "--wdir", folder,
            options.e3sm_io.resolve(), "-a", "pnetcdf", "-x", "canonical", "-f", 0,
            "-o", Path(folder) / "f.nc", options.map.resolve()]


def e3sm_seconds(options: argparse.Namespace, ranks: int, setup: str) -> float:
    """From creating the file to closing it, without the filling of buffers in between."""
    with tempfile.TemporaryDirectory(dir=options.target) as folder:
        report = output_of("sh", "-ec", f'{setup}; exec "$@"', "sh",
                           *e3sm_command(options, ranks, folder), variables=AS_ROOT)
    slowest = dict(re.findall(r"^(\S.*?) +min/max = *[\d.]+ / *([\d.]+)$", report, re.MULTILINE))
    return float(slowest["end-to-end time"]) - float(slowest["Time of I/O preparing"])


def tune_replay(options: argparse.Namespace, ranks: int) -> None:
    """Records e3sm_io and tunes its replay. The gain is that of the program under settings.sh."""
    with tempfile.TemporaryDirectory(dir=options.target) as folder:
        output_of(options.bench, "record", "--output", f"{folder}/seen", "--",
                  *e3sm_command(options, ranks, folder), variables=AS_ROOT)
        start = time.monotonic()
        print(output_of(options.bench, "tune", "--config", f"{folder}/seen/replay.yaml", "--set",
                        f"budget={options.budget}", "--output", f"{folder}/tuned",
                        variables=AS_ROOT))
        print(f"tune took {time.monotonic() - start:.0f} s", flush=True)
        ratio = alternate(partial(e3sm_seconds, options, ranks, ":"),
                          partial(e3sm_seconds, options, ranks, f". '{folder}/tuned/settings.sh'"),
                          options.pairs)
    print(f"{ranks} ranks: e3sm_io {ratio.first:.2f} s, tuned {ratio.second:.2f} s: {ratio}")


def main() -> None:
    options = parse_arguments()
    if options.only == "tune":
        for ranks in options.ranks:
            tune_replay(options, ranks)
        return
    if options.only == "driver":
        for ranks in options.ranks:
            ratio = alternate(partial(bench_seconds, options, ranks, "default", "aggregate"),
                              partial(bench_seconds, options, ranks, "default", "collective"),
                              options.pairs)
            print(f"{ranks} ranks: aggregate {ratio.first:.3f} s, PnetCDF's driver "
                  f"{ratio.second:.3f} s: {ratio}", flush=True)
        return
    for ranks, io in itertools.product(options.ranks, options.io):
        collective = partial(bench_seconds, options, ranks, io, "collective")
        if options.only != "aggregate":
            own = partial(e3sm_seconds, options, ranks, f"export OMPI_MCA_io='{COMPONENTS[io]}'")
            ratio = alternate(collective, own, options.pairs)
            print(f"{ranks} ranks, {io}: bench {ratio.first:.2f} s, e3sm_io {ratio.second:.2f} s: "
                  f"{ratio}", flush=True)
        if options.only != "fidelity":
            ratio = alternate(collective, partial(bench_seconds, options, ranks, io, "aggregate"),
                              options.pairs)
            print(f"{ranks} ranks, {io}: collective {ratio.first:.2f} s, aggregate "
                  f"{ratio.second:.3f} s: {ratio}", flush=True)


if __name__ == "__main__":
    main()
