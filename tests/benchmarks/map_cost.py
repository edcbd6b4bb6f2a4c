"""Does a map of ten times the size cost at most twelve times the time and the memory?

Each run checks the whole map, as the driver does, and loads one rank's part, as a worker does.
"""
import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

import numpy as np

from ratios import ratio_of

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
import maps  # type: ignore  # noqa: E402

LEVELS, RANKS, TARGET = 72, 16, 12
Cost = dict[str, float]


def scattered_columns(columns: int) -> list[np.ndarray]:
    """As in E3SM's atmosphere: a rank has all levels of some columns, in no order."""
    dealt = np.array_split(np.random.default_rng(1).permutation(columns), RANKS)
    return [(np.arange(LEVELS)[:, np.newaxis] * columns + own).ravel() for own in dealt]


def write_maps(folder: Path, entries: int) -> dict[str, str]:
    shape = LEVELS, entries // LEVELS
    parts = scattered_columns(shape[1])
    return {
        "ParallelIO text": str(maps.write_text_map(folder / f"{entries}.dat", shape, parts)),
        "ParallelIO netCDF": str(maps.write_pio_map(folder / f"{entries}.nc", shape, parts)),
        "E3SM-IO": f"{maps.write_e3sm_maps(folder / f'{entries}e.nc', [(shape, parts)])}:D1",
    }


def cost(build: Path, reference: str) -> Cost:
    done = subprocess.run([build / "tests/benchmarks/map_load", reference, str(RANKS)],
                          stdout=subprocess.PIPE, check=True)
    figures: Cost = json.loads(done.stdout)
    return figures


MEASURES: dict[str, Callable[[Cost], float]] = {
    "s to check and load": lambda run: run["check_s"] + run["load_s"],
    "MiB to check": lambda run: run["check_kib"] / 1024,
    "MiB on a rank": lambda run: run["load_kib"] / 1024,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--entries", type=int, default=10**6, help="of the smaller map")
    parser.add_argument("--pairs", type=int, default=5)
    options = parser.parse_args()
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        small, large = (write_maps(Path(folder), options.entries * times) for times in (1, 10))
        for form in small:
            pairs = [(cost(options.build, large[form]), cost(options.build, small[form]))
                     for _ in range(options.pairs)]
            for name, measure in MEASURES.items():
                ratio = ratio_of([measure(pair[0]) for pair in pairs],
                                 [measure(pair[1]) for pair in pairs])
                worst = max(worst, ratio.value)
                print(f"{form:18} {name:20} {ratio.second:7.3g} -> {ratio.first:7.3g}  {ratio}")
    print(f"The largest ratio is {worst:.1f}, and the target is at most {TARGET}.")
    return worst > TARGET


if __name__ == "__main__":
    sys.exit(main())
