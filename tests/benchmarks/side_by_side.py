#!/usr/bin/env python3
"""Sets bench beside IOR and fio on the same work, and prints ratios with 95% intervals.

IOR must be built with HDF5 and PnetCDF, against the same MPI as bench.
"""
import argparse
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from bench_runs import AS_ROOT, COMPONENTS, Rows, output_of, read_rows, run
from ratios import alternate

IOR_APIS = {"mpiio": "MPIIO", "hdf5": "HDF5", "pnetcdf": "NCMPI", "posix": "POSIX"}
SMALL_SIZES = [4096 * 4 ** power for power in range(6)]
SMALL_RANKS = [1, 2]
WARMUP, REPETITIONS = 1, 3
IOR_ROWS = [f"{api}-{io}" for api in ("mpiio", "hdf5", "pnetcdf") for io in COMPONENTS]
GROUPS = {"bandwidth": IOR_ROWS, "matched": ["hdf5-unsieved", "pnetcdf-records"],
          "fio": ["posix", "posix-direct"], "small": ["small"]}
ROWS = [row for rows in GROUPS.values() for row in rows]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("--ior", type=Path, help="an IOR binary; without it, only fio is run")
    parser.add_argument("--only", nargs="+", choices=list(dict.fromkeys([*GROUPS, *ROWS])),
                        metavar="ROW", help="rows, or groups of them: %(choices)s")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--mib", type=int, default=64, help="for each rank")
    parser.add_argument("--pairs", type=int, default=30)
    parser.add_argument("--target", default=tempfile.gettempdir())
    options = parser.parse_args()
    if options.ior and not os.access(options.ior, os.X_OK):
        parser.error(f"{options.ior} is not a program")
    chosen = options.only or (ROWS if options.ior else ["fio"])
    options.rows = {row for name in chosen for row in GROUPS.get(name, [name])}
    if options.pairs < 2 or (options.rows - set(GROUPS["fio"]) and not options.ior):
        parser.error("this needs --ior, and at least 2 pairs")
    return options


def run_ior(options: argparse.Namespace, api: str, io: str, ranks: int, size: int,
            *flags: object, romio_hints: str = "") -> str:
    """One transfer of `size` bytes from each rank into a shared file, with a sync."""
    variables = {"OMPI_MCA_io": COMPONENTS[io], **AS_ROOT}
    with tempfile.TemporaryDirectory(dir=options.target) as folder:
        if romio_hints:
            hints = Path(folder) / "hints"
            hints.write_text(romio_hints, encoding="utf-8")
            variables["ROMIO_HINTS"] = str(hints)
        return output_of(
            "mpirun", "-n", ranks, "--bind-to", "none", options.ior, "-a", IOR_APIS[api], "-w",
            "-e", *([] if api == "posix" else ["-c"]), "-b", size, "-t", size,
            "-o", Path(folder) / "data", *flags, variables=variables)


def run_bench(options: argparse.Namespace, matrix: object, **settings: object) -> Rows:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "run"
        run(options.bench, folder,
            {"targets": {"tmp": options.target}, "rounds": 1, **settings, "matrix": matrix})
        return read_rows(folder / "summary.csv")


def ior_mib_s(options: argparse.Namespace, api: str, io: str, romio_hints: str = "") -> float:
    table = run_ior(options, api, io, options.ranks, options.mib << 20, "-i", WARMUP + REPETITIONS,
                    romio_hints=romio_hints)
    rows = table.partition("Summary of all tests")[0].splitlines()
    speeds = [float(row.split()[1]) for row in rows if row.startswith("write ")]
    return statistics.median(speeds[WARMUP:])


def bench_mib_s(options: argparse.Namespace, api: str, io: str, records: int = 0,
                direct: bool = False) -> float:
    matrix = {"api": api, "io": io, "ranks": options.ranks, "dtype": "int8", "scaling": "weak",
              "shape": options.mib << 20, "records": records, "direct": direct}
    [row] = run_bench(options, matrix, warmup=WARMUP, repetitions=REPETITIONS)
    if row["status"] != "ok":
        sys.exit(f"bench: {row['status']}: {row['reason']}")
    return float(row["mib_s"])


def fio_mib_s(options: argparse.Namespace, direct: bool) -> float:
    speeds = []
    for _ in range(WARMUP + REPETITIONS):
        with tempfile.TemporaryDirectory(dir=options.target) as folder:
            report = output_of(
                "fio", "--name=write", f"--directory={folder}", "--filename=data", "--rw=write",
                "--ioengine=psync", f"--numjobs={options.ranks}", f"--size={options.mib}M",
                f"--bs={options.mib}M", f"--offset_increment={options.mib}M", "--end_fsync=1",
                "--create_on_open=1", "--fallocate=none", "--invalidate=0", "--scramble_buffers=0",
                f"--direct={direct:d}", "--group_reporting", "--output-format=json", variables={})
        job = json.loads(report[report.index("{"):])["jobs"][0]
        speeds.append(job["write"]["bw_bytes"] / 2**20)
    return float(statistics.median(speeds[WARMUP:]))


def ior_loop_seconds(options: argparse.Namespace) -> float:
    start = time.monotonic()
    for api, io, ranks, size in itertools.product(IOR_APIS, COMPONENTS, SMALL_RANKS, SMALL_SIZES):
        run_ior(options, api, io, ranks, size // ranks, "-W")
    return time.monotonic() - start


def bench_matrix_seconds(options: argparse.Namespace) -> float:
    # Without the labels, the two posix cases of a size would merge, and bench would do less.
    matrix = [{"api": list(IOR_APIS), "io": io, "label": io, "ranks": SMALL_RANKS, "dtype": "int8",
               "shape": SMALL_SIZES} for io in COMPONENTS]
    start = time.monotonic()
    rows = run_bench(options, matrix, warmup=0, repetitions=1)
    seconds = time.monotonic() - start
    if [row["verified"] for row in rows] != ["yes"] * 96:
        sys.exit("bench did not verify 96 cases")
    return seconds


def show_bandwidths(options: argparse.Namespace, api: str, io: str, records: int = 0,
                    romio_hints: str = "", remark: str = "") -> None:
    ratio = alternate(partial(bench_mib_s, options, api, io, records),
                      partial(ior_mib_s, options, api, io, romio_hints), options.pairs)
    print(f"{api} {io}{remark}: bench {ratio.first:.0f} MiB/s, IOR {ratio.second:.0f}: {ratio}")


def main() -> None:
    options = parse_arguments()
    for row in IOR_ROWS:
        if row in options.rows:
            api, io = row.split("-")
            show_bandwidths(options, api, io)
    # In these two, the tools' defaults make different system calls.
    if "hdf5-unsieved" in options.rows:
        show_bandwidths(options, "hdf5", "romio", romio_hints="romio_ds_write disable\n",
                        remark=", IOR without data sieving")
    if "pnetcdf-records" in options.rows:
        show_bandwidths(options, "pnetcdf", "romio", records=1, remark=", bench with records: 1")
    for row, direct in (("posix", False), ("posix-direct", True)):
        if row in options.rows:
            ratio = alternate(partial(bench_mib_s, options, "posix", "default", direct=direct),
                              partial(fio_mib_s, options, direct), options.pairs)
            print(f"{row}: bench {ratio.first:.0f} MiB/s, fio {ratio.second:.0f}: {ratio}")
    if "small" in options.rows:
        ratio = alternate(partial(ior_loop_seconds, options),
                          partial(bench_matrix_seconds, options), min(options.pairs, 3))
        print(f"96 small cases: IOR loop {ratio.first:.1f} s, bench {ratio.second:.2f} s: {ratio}")


if __name__ == "__main__":
    main()
