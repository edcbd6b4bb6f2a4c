"""Runs seeded random combinations of all parameters on small arrays, and lists every failure.

A failure may be the stack's or bench's own. Each is printed as a block for a config's matrix, and
the folder keeps the files that it names. A number always draws the same case under one seed.
"""
import argparse
import collections
import itertools
import json
import math
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np

from bench_runs import Rows, call, read_rows

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
import maps  # type: ignore  # noqa: E402

Block = dict[str, Any]

# Cases share a launch only if these are equal, so they come from a short list.
LAUNCHES: list[Block] = [
    {"ranks": 1, "io": "ompio"}, {"ranks": 2, "io": "ompio", "bind": "core"},
    {"ranks": 2, "io": "romio", "btl": "sm"}, {"ranks": 3, "io": "romio", "nodes": 1},
    {"ranks": 3, "io": "ompio", "fcoll": "dynamic", "env": {"TZ": "UTC"}},
    {"ranks": 4, "io": "ompio", "ranks_per_node": 4},
    {"ranks": 4, "io": "romio", "mca": {"mpi_param_check": 1}},
]
REAL_TYPES = ["float32", "float64", "int8", "int16", "int32", "int64"]
PATTERNS = ["random", "smooth", "ramp", "row-ramp", "uniform:-9:99", "constant:7", "zeros"]
SWITCH = [False, True]

# Each is drawn with the chance given, and is otherwise left to its default.
FOR_ARRAYS: dict[str, tuple[float, list[Any]]] = {
    "scaling": (0.1, ["weak"]),
    "dtype": (0.7, [*REAL_TYPES, "complex64", "complex128"]),
    "memory_dtype": (0.15, REAL_TYPES),
    "imbalance": (0.15, ["10%", "60%"]),
    "halo": (0.2, [1, 2]),
    "variables": (0.4, [2, 3]),
    "attributes": (0.2, [1, 9]),
    "records": (0.4, [1, 2, 3]),
    "pattern": (0.5, PATTERNS),
    "steps": (0.3, [2, 3, 20]),
}
FOR_CHUNKS: dict[str, tuple[float, list[Any]]] = {
    "layout": (0.2, ["chunked"]),
    "filter": (0.3, ["zlib:1", "lzf", "blosc", "blosc:zstd:1", "zstd", "szip"]),
    "shuffle": (0.4, ["byte", "byte", "byte", "bit"]),
}
FOR_CASES: dict[str, tuple[float, list[Any]]] = {
    "communicator": (0.1, ["cartesian"]),
    "groups": (0.15, [1, 2]),
    "compute": (0.1, ["1ms"]),
    "direct": (0.05, [True]),
    "stonewall": (0.1, ["1ms"]),
    "sync": (0.8, [False]),
    "cache": (0.6, ["warm"]),
    "write_ranks": (0.2, [1, 2, 5]),
    "pieces": (1, [1, 3]),
    "iterations": (1, [1, 3]),
    "churn_read": (0.6, ["none", "all"]),
    "access": (0.6, ["independent", "aggregate"]),
    "io_ranks": (0.5, [1, 2, "per-node"]),
    "chunk_cache": (0.2, ["1 KiB", "4 MiB"]),
    "files": (0.2, ["shared", "per-node", "per-rank"]),
    "fill": (0.25, SWITCH),
    "alignment": (0.15, [512, "64 KiB"]),
    "collective_metadata": (0.2, SWITCH),
    "nonblocking": (0.4, SWITCH),
    "exchange": (0.8, ["subarray-recreate", "nonblocking", "packed"]),
    "stripe_count": (0.05, [2]),
    "stripe_size": (0.05, ["1 MiB"]),
    "hints": (0.15, [{"cb_buffer_size": 65536}, {"romio_cb_write": "enable"}]),
}


def text(sizes: list[Any]) -> str:
    return "x".join(map(str, sizes))


class Draw:
    """One case, and the files that it needs."""

    def __init__(self, folder: Path, seed: int, number: int) -> None:
        self.chance = random.Random(f"{seed} {number}")
        self.folder, self.number, self.files = folder, number, 0
        self.api = self.chance.choice(["mpiio", "hdf5", "netcdf", "pnetcdf", "posix"])

    def path(self, suffix: str) -> Path:
        self.files += 1
        return self.folder / f"{self.number}-{self.files}{suffix}"

    def some(self, table: dict[str, tuple[float, list[Any]]]) -> Block:
        return {name: self.chance.choice(values) for name, (chance, values) in table.items()
                if self.chance.random() < chance}

    def shape(self) -> list[int]:
        dims = self.chance.choice([1, 2, 2, 2, 3, 3, 4, 6])
        return [self.chance.randint(1, round(3000 ** (1 / dims))) for _ in range(dims)]

    def part_of(self, shape: list[int]) -> list[int]:
        return [self.chance.randint(math.ceil(size / 6), size) for size in shape]

    def box_decomp(self, shape: list[int]) -> str:
        grid = ["*", *self.chance.choices(["1", "*"], k=len(shape) - 1)]
        return self.chance.choice(["rows", "cols", "blocks", text(grid)])

    def map(self, shape: list[int]) -> str:
        ranks, run = self.chance.randint(1, 7), self.chance.choice([1, 3, 50])
        size = math.prod(shape)
        parts: list[list[int]] = [[-1] for _ in range(ranks)]
        covered = self.chance.choice([1, 1, 0.6])
        for start in self.chance.sample(range(0, size, run), math.ceil(size / run)):
            if start == 0 or self.chance.random() < covered:
                self.chance.choice(parts).extend(range(start, min(start + run, size)))
        return self.chance.choice([
            lambda: f"map:{maps.write_text_map(self.path('.dat'), shape, parts)}",
            lambda: f"map:{maps.write_pio_map(self.path('.nc'), shape, parts)}",
            lambda: f"map:{maps.write_e3sm_maps(self.path('.nc'), [(shape, parts)])}:D1"])()

    def box_map(self, shape: list[int]) -> str:
        boxes: list[list[tuple[slice, ...]]] = [[] for _ in range(self.chance.randint(1, 5))]
        cuts = [sorted({0, size, self.chance.randint(0, size)}) for size in shape]
        pieces = list(itertools.product(*(map(slice, at, at[1:]) for at in cuts)))
        for piece in self.chance.sample(pieces, self.chance.randint(1, len(pieces))):
            self.chance.choice(boxes).append(piece)
        return f"map:{maps.write_box_map(self.path('.txt'), shape, boxes)}"

    def decomp(self, shape: list[int]) -> str:
        kind, run = self.chance.random(), self.chance.randint(1, 5)
        if kind < 0.55:
            return self.box_decomp(shape)
        if kind < 0.78:
            return self.chance.choice([self.map, self.box_map])(shape)
        diagonal = ["diagonal"] if len(shape) > 2 else []
        return self.chance.choice(["root", f"cyclic:{run}", f"scattered:{run}", *diagonal])

    def variable(self, shape: list[int]) -> str:
        """Of a user's file that this API opens. Its values fit every type."""
        values = (np.arange(math.prod(shape)) * 7 % 101).reshape(shape).astype("f4")
        path = self.path(".nc")
        if self.api == "pnetcdf":
            with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as file:
                axes = [file.createDimension(f"d{axis}", size) for axis, size in enumerate(shape)]
                file.createVariable("t", "f4", axes)[...] = values
        else:
            packed = {"chunks": tuple(self.part_of(shape)), "compression": "gzip"}
            with h5py.File(path, "w") as file:
                file.create_dataset("t", data=values, **self.chance.choice([{}, packed]))
        return f"{path}:t"

    def array(self, shape: list[int]) -> Block:
        block = {"shape": text(shape), "decomp": self.decomp(shape), **self.some(FOR_ARRAYS)}
        if ":" in block["decomp"] and self.chance.random() < 0.9:  # most would only be skipped
            block.pop("halo", None)
        if block["decomp"].startswith("map"):
            block.pop("scaling", None)
        if self.chance.random() < 0.05:
            block["pattern"] = f"sample:{self.variable(self.shape())}"
        if self.api == "netcdf" and self.chance.random() < 0.15:
            block["dtype"] = self.chance.choice(REAL_TYPES[:2])
            block["quantize"] = self.chance.choice(["bitgroom:3", "granularbr:3", "bitround:9"])
        if self.api in ("mpiio", "hdf5", "netcdf"):
            block |= self.some(FOR_CHUNKS)
            if self.chance.random() < 0.35:
                block["chunk"] = self.chance.choice(["rank", text(self.part_of(shape))])
        return block

    def workload(self, block: Block) -> Block:
        """Moves some of the case's keys into the workload's file."""
        top = {key: block.pop(key) for key in ("ranks", "io", "api", "access", "nonblocking")
               if key in block and self.chance.random() < 0.5}
        path = self.path(".yaml")
        arrays = [{"name": f"a{index}", **self.array(self.shape())}
                  for index in range(self.chance.randint(1, 4))]
        path.write_text(json.dumps({**top, "arrays": arrays}), encoding="utf-8")
        return block | {"workload": str(path), "scale": self.chance.choice([1, 1, 1, 2])}

    def case(self) -> Block:
        kernel = self.chance.choice(4 * ["write", "read"] + ["alltoallw", "churn", "interleave"])
        if kernel == "interleave":
            self.api = self.chance.choice(["hdf5", "netcdf"])
        block = {"label": f"n{self.number}", "kernel": kernel, "api": self.api, "pml": "ob1",
                 "target": "tmp", **self.chance.choice(LAUNCHES), **self.some(FOR_CASES)}
        kind, shape = self.chance.random(), self.shape()
        if kind < 0.3 and kernel in ("write", "read", "churn"):
            return self.workload(block)
        if kind < 0.45 and kernel in ("read", "churn") and self.api not in ("mpiio", "posix"):
            block |= {"source": self.variable(shape), "decomp": self.decomp(shape)}
        else:
            block |= self.array(shape)
        if kernel == "alltoallw":
            block |= {"decomp": self.box_decomp(shape), "to_decomp": self.box_decomp(shape)}
        if self.chance.random() < 0.2:
            block["write_decomp"] = self.decomp(shape)
        if self.chance.random() < 0.2:
            block["piece"] = text([self.chance.choice(["*", size]) for size in self.part_of(shape)])
        return block


def write_config(folder: Path, blocks: list[Block], seed: int) -> Path:
    path = folder / "config.yaml"
    path.write_text(json.dumps({
        "targets": {"tmp": str(folder)}, "seed": seed, "rounds": 1, "repetitions": 1, "warmup": 0,
        "oversubscribe": True, "timeout": 20, "matrix": blocks}, indent=1), encoding="utf-8")
    return path


def sort_out_refused(bench: Path, folder: Path, blocks: list[Block]) -> dict[str, str]:
    """One refusal stops a whole config, so these are found by halving. Returns their messages."""
    done = subprocess.run([bench, "--config", write_config(folder, blocks, 1), "--dry-run"],
                          capture_output=True, text=True)
    if done.returncode == 0:
        return {}
    if len(blocks) == 1:
        return {blocks[0]["label"]: f"exit {done.returncode}: {done.stderr.strip()}"}
    middle = len(blocks) // 2
    return (sort_out_refused(bench, folder, blocks[:middle])
            | sort_out_refused(bench, folder, blocks[middle:]))


def print_by_kind(title: str, causes: dict[str, str], blocks: dict[str, Block], each: int) -> None:
    kinds = collections.defaultdict(list)
    for label, cause in causes.items():
        kinds[re.sub(r"/\S+|-?\d[\d.,xe+-]*", "_", cause)].append(label)
    print(f"\n{title}: {len(causes)}")
    for labels in sorted(kinds.values(), key=len, reverse=True):
        print(f"{len(labels):5} {causes[labels[0]]}")
        for label in labels[:each]:
            print(f"        {json.dumps(blocks[label])}")


def reasons(rows: Rows) -> dict[str, str]:
    return {row["label"]: f"{row['status']}: {row['reason']}" for row in rows}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="the first case's number")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--skips", action="store_true", help="also list why cases were skipped")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="random-cases-"))
    drawn = [Draw(folder, options.seed, options.first + i).case() for i in range(options.cases)]
    blocks = {block["label"]: block for block in drawn}
    refused = sort_out_refused(options.bench, folder, drawn)
    config = write_config(folder, [block for block in drawn if block["label"] not in refused],
                          options.seed)
    with open(folder / "output.txt", "w", encoding="utf-8") as log:
        subprocess.run([options.bench, "--config", config, "--output", folder / "run"],
                       stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    rows = read_rows(folder / "run" / "summary.csv")
    failures = reasons([row for row in rows if row["status"] not in ("ok", "skipped")])
    failures |= dict.fromkeys(blocks.keys() - reasons(rows) - refused.keys(), "has no row")
    if options.skips:
        print_by_kind("Skipped", reasons([row for row in rows if row["status"] == "skipped"]),
                      blocks, 0)
    print_by_kind("Refused before any launch", refused, blocks, 1)
    print_by_kind("Failed", failures, blocks, len(blocks))
    known = re.findall(r"^\| `(\w+)`", call(options.bench, "internal", "parameters"), re.MULTILINE)
    print("\nNever drawn:", ", ".join(sorted(set(known).difference(*drawn))) or "no parameter")
    print(dict(collections.Counter(row["status"] for row in rows)), "in", folder)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
