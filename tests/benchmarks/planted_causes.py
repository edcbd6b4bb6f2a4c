#!/usr/bin/env python3
"""Plants each cause that `bench explain` knows, and counts how often it is named first.

It also counts the faults found in healthy cases. The build must have the tests' preloads.
It needs Open MPI, HDF5 and PnetCDF.
"""

import argparse
import itertools
import tempfile
from collections import Counter
from pathlib import Path

from bench_runs import answer, read_rows, run

Block = dict[str, object]


def planted(preload: Path) -> dict[str, Block]:
    def slow(**delays: int) -> Block:
        return {"LD_PRELOAD": str(preload), **{f"SLOW_{key.upper()}": value
                                               for key, value in delays.items()}}

    narrow: Block = {"shape": "8192x32", "decomp": "cols"}
    packed: Block = {"api": "hdf5", "pattern": "smooth"}
    return {
        "small calls": {**narrow, "io": "ompio"},
        "independent": {**narrow, "io": "ompio", "access": "independent"},
        "amplification": {"kernel": "read", "cache": "warm", "shape": "256x16384", "ranks": 4,
                          "decomp": "cols", "hints": {"romio_cb_read": "disable"}},
        "locks": {"shape": "1024x1024", "decomp": "cols", "hints": {"romio_cb_write": "disable"},
                  "env": slow(lock=5000)},
        "misaligned": {"api": "hdf5", "shape": "1024x1024", "env": slow(misaligned=8000)},
        "few writers": {"shape": "1024x1024", "decomp": "cols", "env": slow(stream=6000)},
        "straggler": {"shape": "1024x1024", "env": slow(stream=10000, rank=1)},
        "library cpu": {"shape": "131072", "decomp": "scattered:1", "io": "ompio",
                        "fcoll": "vulcan"},
        "exchange": {"shape": "1024x2048", "decomp": "cols", "access": "aggregate", "btl": "tcp",
                     "mca": {"btl_tcp_max_send_size": 1024, "btl_tcp_flags": "send"}},
        "codec": {**packed, "shape": "512x512", "filter": "zlib:6"},
        "shared chunks": {"api": "hdf5", "shape": "512x2048", "decomp": "cols", "chunk": "4x2048",
                          "io": "ompio", "ranks": 2, "variables": 2},
        "chunk overread": {**packed, "kernel": "read", "cache": "warm", "shape": "64x128x128",
                           "chunk": "1x128x128", "filter": "lzf", "piece": "*x1x1", "pieces": 3},
        "metadata": {"api": "hdf5", "shape": "64", "variables": 100, "attributes": 10},
        "sync": {"shape": "1024x1024", "sync": True, "env": slow(sync=55000)},
    }


def healthy() -> dict[str, Block]:
    """Each rank moves one large piece: five APIs, both directions, one and two ranks."""
    return {f"{api} {kernel} {ranks}": {
        "api": api, "kernel": kernel, "ranks": ranks, "shape": "4096x2048", "dtype": "int8"
        if api == "pnetcdf" else "int32", "sync": True, "io": "ompio" if ranks == 2 else "romio",
        **({"shape": "16384x2048"} if api == "pnetcdf" else {})}
        for api, kernel, ranks in itertools.product(
            ["posix", "mpiio", "hdf5", "netcdf", "pnetcdf"], ["write", "read"], [1, 2])}


def measure(options: argparse.Namespace, folder: Path, blocks: dict[str, Block]) -> dict[str, str]:
    """Returns each case's label."""
    run(options.bench, folder, {
        "targets": {"tmp": options.target}, "rounds": 1, "repetitions": 1, "oversubscribe": True,
        "matrix": [{"ranks": 2, "pml": "ob1", "io": "romio", "dtype": "int32", "sync": False,
                    **block, "label": label} for label, block in blocks.items()]})
    return {row["case"]: row["label"] for row in read_rows(folder / "summary.csv")}


def leading(options: argparse.Namespace, folder: Path, labels: dict[str, str]) -> dict[str, str]:
    rows = answer(options.bench, "explain", folder, "--all")
    return {labels[row["case"]]: row["finding"] for row in reversed(rows)}


def count_planted(options: argparse.Namespace, folder: Path) -> None:
    blocks = planted(options.preload.resolve())
    labels = measure(options, folder, blocks)
    trials = [leading(options, folder, labels) for _ in range(options.trials)]
    for cause in blocks:
        firsts = Counter(trial[cause] for trial in trials)
        right = firsts.pop(cause, 0)
        print(f"{cause}: first in {right} of {options.trials}",
              *(f"({other}: {count})" for other, count in firsts.items()), flush=True)


def count_healthy(options: argparse.Namespace, folder: Path) -> None:
    labels = measure(options, folder, healthy())
    faults = [row for row in answer(options.bench, "explain", folder, "--all")
              if row["finding"] != "at the limit"]
    print(f"healthy: a fault in {len({row['case'] for row in faults})} of {len(labels)} cases")
    for row in faults:
        print(f"  {labels[row['case']]}: {row['finding']}: {row['evidence']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("--preload", type=Path, help="slow_storage.so, if not the build's")
    parser.add_argument("--only", choices=["planted", "healthy"])
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--target", default=tempfile.gettempdir())
    parser.add_argument("--keep", type=Path, help="a new folder for the runs")
    options = parser.parse_args()
    options.preload = options.preload or (options.bench.parent.parent / "tests" / "preload"
                                          / "slow_storage.so")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        if options.only in (None, "planted"):
            count_planted(options, folder / "planted")
        if options.only in (None, "healthy"):
            count_healthy(options, folder / "healthy")


if __name__ == "__main__":
    main()
