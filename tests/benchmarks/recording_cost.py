#!/usr/bin/env python3
"""Prints what `bench record` adds to each call of a bare loop. The target is under 1000 ns."""
import argparse
import statistics
import tempfile
from pathlib import Path

from bench_runs import AS_ROOT, output_of
from ratios import ratio_of

SOURCE = Path(__file__).resolve().parent / "programs" / "bare_loop.c"


def nanoseconds(before: list[object], program: Path, calls: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        recorder = [*before, "record", "--output", f"{folder}/seen", "--"] if before else []
        output = output_of(*recorder, "mpirun", "-n", 2, "--oversubscribe", "--wdir", folder,
                           program, calls, variables={**AS_ROOT, "OMPI_MCA_pml": "ob1"})
    return {name: float(time) for name, time in map(str.split, output.splitlines())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("--calls", type=int, default=200000)
    parser.add_argument("--pairs", type=int, default=10)
    parser.add_argument("--target", default="/dev/shm")
    options = parser.parse_args()
    recorded: list[dict[str, float]] = []
    plain: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory(dir=options.target) as folder:
        program = Path(folder) / "bare_loop"
        output_of("mpicc", "-O2", "-o", program, SOURCE, variables={})
        turns: list[tuple[list[dict[str, float]], list[object]]] = [
            (recorded, [options.bench.resolve()]), (plain, [])]
        for pair in range(options.pairs):
            for times, before in reversed(turns) if pair % 2 else turns:
                times.append(nanoseconds(before, program, options.calls))
    print("| call | ns without | ns added | recorded over not |\n|---|---|---|---|")
    for name in plain[0]:
        with_it, without = ([times[name] for times in side] for side in (recorded, plain))
        added = statistics.median(a - b for a, b in zip(with_it, without))
        print(f"| {name} | {statistics.median(without):.0f} | {added:.0f} "
              f"| {ratio_of(with_it, without)} |")


if __name__ == "__main__":
    main()
