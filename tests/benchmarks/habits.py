#!/usr/bin/env python3
"""Records a program with each habit, sets its model's time against its own, and tries the remedy.

The program is tests/e2e/programs/appender.c. BENCH_BUILD names the build, by default build/.
"""
import argparse
import sys
import tempfile
from pathlib import Path

from bench_runs import AS_ROOT, call, free_memory, output_of, read_rows
from ratios import ratio_of

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import BENCH, compile_like_bench  # type: ignore  # noqa: E402

SCALES = {"sync": 4096, "redefine": 4096, "stride": 32}


def measure(program: Path, habit: str, folder: Path) -> tuple[float, float]:
    """The model's seconds, and the program's in I/O.

    The model runs once and without a warm-up, like the program. A first pass in a process also
    pays for starting the libraries and for fresh memory, which is a quarter of the strided one.
    """
    folder.mkdir()
    free_memory(folder)
    output_of(BENCH, "record", "--output", folder / "seen", "--", "mpirun", "-n", 2, "--wdir",
              folder, program, habit, SCALES[habit], variables=AS_ROOT)
    free_memory(folder)
    call(BENCH, "--config", folder / "seen" / "config.yaml", "--output", folder / "run",
         "--set", "rounds=1", "--set", "warmup=0", "--set", "repetitions=1")
    return (float(read_rows(folder / "run" / "summary.csv")[0]["time_s"]),
            float(read_rows(folder / "seen" / "recorded.csv")[0]["time_s"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--habits", nargs="+", choices=list(SCALES), default=list(SCALES))
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--target", default=tempfile.gettempdir())
    options = parser.parse_args()
    if options.pairs < 2:
        parser.error("an interval needs at least 2 pairs")
    with tempfile.TemporaryDirectory(dir=options.target) as name:
        program = compile_like_bench("appender.c", Path(name) / "appender")
        for habit in options.habits:
            folders = [Path(name) / f"{habit}{pair}" for pair in range(options.pairs)]
            times = [measure(program, habit, folder) for folder in folders]
            ratio = ratio_of([model for model, _ in times], [own for _, own in times])
            print(f"{habit}: model {ratio.first:.3f} s, program {ratio.second:.3f} s: {ratio}")
            print(call(BENCH, "explain", folders[-1] / "run", "--try"), flush=True)


if __name__ == "__main__":
    main()
