#!/usr/bin/env python3
"""Records four real programs, and prints how near their replays come and what recording costs.

It needs Debian's meep-openmpi and python3-h5py-mpi, mpifort, and an e3sm_io that was built with
PnetCDF. The map is one such as E3SM-IO's datasets/map_f_case_16p.nc.
"""
import argparse
import json
import re
import shlex
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from bench_runs import AS_ROOT, COMPONENTS, output_of, read_rows
from ratios import ratio_of

PROGRAMS = Path(__file__).resolve().parent / "programs"
# Naming the pml halves the start-up, and changes nothing on one node.
VARIABLES = {**AS_ROOT, "OMPI_MCA_pml": "ob1"}


@dataclass
class Program:
    name: str
    ranks: int
    words: list[object]
    own_seconds: Callable[[str], float]  # from its output
    variables: int
    bytes: int  # of one file; both by the program's own account, without the recorder

    def command(self, folder: Path) -> list[object]:
        return ["mpirun", "-n", self.ranks, "--oversubscribe", "--bind-to", "none", "--wdir",
                folder, *self.words]


@dataclass
class Trial:
    own: float  # by the program's clock, for all its files
    recorded: float  # by the recorder's, for one
    replayed: float
    alike: bool


def figure(pattern: str) -> Callable[[str], float]:
    return lambda output: float(re.findall(pattern, output)[-1])


def e3sm_seconds(output: str) -> float:
    return (figure(r"end-to-end time .*/ *([\d.]+)")(output)
            - figure(r"Time of I/O preparing .*/ *([\d.]+)")(output))


def programs(options: argparse.Namespace, scratch: Path) -> list[Program]:
    output_of("mpifort", "-O2", "-o", scratch / "slabs", PROGRAMS / "slabs.f90", variables={})
    e3sm = [options.e3sm_io.resolve(), "-a", "pnetcdf", "-x", "canonical", "-f", 0, "-o", "f.nc",
            options.map.resolve()]
    printed = figure(r"seconds in I/O: +([\d.]+)")
    return [Program("e3sm_io", 16, e3sm, e3sm_seconds, 414, 33673696),
            Program("meep", 2, ["meep", PROGRAMS / "cavity.ctl"],
                    figure(r"outputting fields: ([\d.e-]+) s"), 1, 100 ** 3 * 8),
            Program("h5py", 2, ["/usr/bin/python3", PROGRAMS / "columns.py"], printed, 8, 2 ** 25),
            Program("Fortran", 2, [scratch / "slabs"], printed, 4, 2 ** 25)]


def run_alone(program: Program, scratch: Path, before: str) -> float:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        command = shlex.join(map(str, program.command(Path(folder))))
        return program.own_seconds(output_of("sh", "-ec", f"{before}; {command}",
                                             variables=VARIABLES))


def record_and_replay(bench: Path, program: Program, io: str, seen: Path) -> Trial:
    with tempfile.TemporaryDirectory(dir=seen.parent) as folder:
        output = output_of(bench, "record", "--output", seen, "--", *program.command(Path(folder)),
                           variables={**VARIABLES, "OMPI_MCA_io": COMPONENTS[io]})
    files = [row for row in read_rows(seen / "recorded.csv")
             if row["kernel"] == "write" and row["workload"]]
    # As many passes as the program had files, and like it without a warm-up.
    output_of(bench, "--config", seen / "config.yaml", "--output", seen / "replay", "--strict",
              "--set", f"workload={seen / files[0]['workload']}", "--set", "rounds=1",
              "--set", "warmup=0", "--set", f"repetitions={len(files)}", "--set", "timeout=5m",
              "--set", f"targets.scratch={seen.parent}", variables=VARIABLES)
    replay = read_rows(seen / "replay" / "summary.csv")[0]
    alike = (int(replay["bytes"]) == program.bytes
             and {int(row["variables"]) for row in files} == {program.variables})
    samples = read_rows(seen / "replay" / "samples.csv")
    return Trial(program.own_seconds(output), statistics.fmean(float(r["time_s"]) for r in files),
                 statistics.fmean(float(row["total_s"]) for row in samples), alike)


def ratio(firsts: list[float], seconds: list[float]) -> str:
    return str(ratio_of(firsts, seconds)) if firsts[1:] else f"{firsts[0] / seconds[0]:.2f} (once)"


def compare(options: argparse.Namespace, program: Program, scratch: Path) -> float:
    """Prints the program's row, and returns its own time under ompio."""
    trials: dict[str, list[Trial]] = {io: [] for io in COMPONENTS}
    plain = []
    for turn in range(options.pairs):
        for io in COMPONENTS:
            # There, one pair takes half a minute.
            if turn and (program.name, io) == ("e3sm_io", "ompio"):
                continue
            if io == "romio":
                plain.append(run_alone(program, scratch, f"export OMPI_MCA_io={COMPONENTS[io]}"))
            trials[io].append(record_and_replay(options.bench.resolve(), program, io,
                                                scratch / f"{program.name}-{io}-{turn}"))
    recorded = {io: [trial.recorded for trial in trials[io]] for io in trials}
    replayed = {io: [trial.replayed for trial in trials[io]] for io in trials}
    leads = [statistics.geometric_mean(times["ompio"]) / statistics.geometric_mean(times["romio"])
             for times in (recorded, replayed)]
    print(f"| {program.name}, {program.ranks} ranks",
          "equal" if all(trial.alike for io in trials for trial in trials[io]) else "DIFFERENT",
          *(ratio(replayed[io], recorded[io]) for io in trials),
          " and ".join(f"{lead:.2f}" for lead in leads),
          ratio([trial.own for trial in trials["romio"]], plain) + " |", sep=" | ", flush=True)
    return trials["ompio"][0].own


def tune(options: argparse.Namespace, program: Program, before: float, scratch: Path) -> None:
    tuned = scratch / "tuned"
    output_of(options.bench.resolve(), "tune", "--config",
              scratch / "e3sm_io-ompio-0" / "config.yaml", "--output", tuned,
              "--set", f"budget={options.budget}", "--set", f"targets.scratch={scratch}",
              variables=VARIABLES)
    after = statistics.median(
        run_alone(program, scratch, f". {shlex.quote(str(tuned / 'settings.sh'))}")
        for _ in range(3))
    settings = re.findall(r"^export (.*)", (tuned / "settings.sh").read_text(), re.MULTILINE)
    print(f"\ne3sm_io took {before:.2f} s, and {after:.2f} s with {json.dumps(settings)}: "
          f"{before / after:.1f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("e3sm_io", type=Path)
    parser.add_argument("map", type=Path)
    parser.add_argument("--only", nargs="+", choices=["e3sm_io", "meep", "h5py", "Fortran"])
    parser.add_argument("--pairs", type=int, default=6)
    parser.add_argument("--budget", default="5m", help="for tune")
    parser.add_argument("--target", default=tempfile.gettempdir())
    options = parser.parse_args()
    print("| program | bytes, variables | replay over program, ompio | the same, ROMIO "
          "| ompio over ROMIO, program and replay | recorded over not, ROMIO |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory(dir=options.target) as folder:
        scratch = Path(folder).resolve()
        chosen = [program for program in programs(options, scratch)
                  if not options.only or program.name in options.only]
        usual = [compare(options, program, scratch) for program in chosen]
        if chosen[0].name == "e3sm_io":
            tune(options, chosen[0], usual[0], scratch)


if __name__ == "__main__":
    main()
