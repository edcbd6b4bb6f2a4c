#!/usr/bin/env python3
"""Records programs that others wrote, and prints how near their replays come and what recording
costs. To add a program, add a row to `programs`.

It needs strace, and Debian's lammps and meep-openmpi. e3sm_io must be built with PnetCDF.
"""
import argparse
import re
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterator, Optional, Sequence

from bench_runs import AS_ROOT, COMPONENTS, free_memory, output_of, read_rows
from ratios import ratio_of

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from recorded_calls import calls  # type: ignore  # noqa: E402

PROGRAMS = Path(__file__).resolve().parent / "programs"
# Naming the pml halves the start-up, and changes nothing on one node.
VARIABLES = {**AS_ROOT, "OMPI_MCA_pml": "ob1"}
SYSTEM_CALLS = ("read,write,pread64,pwrite64,readv,writev,preadv,pwritev,fsync,fdatasync,"
                "ftruncate,fallocate")
TRACED = re.compile(r"(\w+)\(\d+<([^>]*)>.*\) += (\d+)")
IN_LIBRARY = 1  # of a call's flags
PARTS = ("calls", "time", "loop", "tune")


@dataclass
class Program:
    name: str
    ranks: int
    words: list[object]
    inputs: list[Path]  # copied into the folder in which it runs
    own_seconds: Optional[Callable[[str], float]] = None  # in I/O, from its output


def figure(pattern: str) -> Callable[[str], float]:
    return lambda output: float(re.findall(pattern, output)[-1])


def lammps(name: str, side: int, dumps: int) -> Program:
    return Program(name, 2,
                   ["lmp", "-in", "melt.lmp", "-var", "side", side, "-var", "dumps", dumps],
                   [PROGRAMS / "melt.lmp"], figure(r"Output +\|[^|]*\|[^|]*\| *([\d.e-]+)"))


def e3sm_seconds(output: str) -> float:
    return (figure(r"end-to-end time .*/ *([\d.]+)")(output)
            - figure(r"Time of I/O preparing .*/ *([\d.]+)")(output))


def programs(options: argparse.Namespace) -> Iterator[Program]:
    yield lammps("lammps-small", 5, 500)
    yield lammps("lammps-large", 50, 4)
    yield Program("meep", 2, ["meep", "cavity.ctl"], [PROGRAMS / "cavity.ctl"],
                  figure(r"outputting fields: ([\d.e-]+) s"))
    if options.e3sm:
        yield Program("e3sm_io", 16,
                      [options.e3sm.resolve() / "src" / "e3sm_io", "-a", "pnetcdf", "-x",
                       "canonical", "-f", 0, "-o", "f.nc", "map_f_case_16p.nc"],
                      [options.e3sm / "datasets" / "map_f_case_16p.nc"], e3sm_seconds)
    for name, ranks, command, *inputs in options.program:
        yield Program(name, int(ranks), [*shlex.split(command)], [Path(path) for path in inputs])


@dataclass
class Times:
    """Of one program under one component, in seconds."""
    in_io: list[float] = field(default_factory=list)  # by the recorder's clock
    replayed: list[float] = field(default_factory=list)
    recorded: list[float] = field(default_factory=list)  # by its own clock, like the next
    plain: list[float] = field(default_factory=list)


class Stand:
    """Runs one program, or its replay, each time in an empty folder."""

    def __init__(self, bench: Path, program: Program, scratch: Path) -> None:
        self.bench, self.program = bench.resolve(), program
        self.work, self.seen, self.results = (scratch / name for name in ("work", "seen", "run"))

    def clear(self, *folders: Path) -> None:
        for folder in (self.work, *folders):
            shutil.rmtree(folder, ignore_errors=True)
        self.work.mkdir()
        for path in self.program.inputs:
            shutil.copy(path, self.work)
        free_memory(self.work)

    def run(self, io: Optional[str], *before: object) -> str:
        self.clear()
        return output_of(*before, "mpirun", "-n", self.program.ranks, "--oversubscribe",
                         "--bind-to", "none", "--wdir", self.work, *self.program.words,
                         variables={**VARIABLES, **({"OMPI_MCA_io": COMPONENTS[io]} if io else {})})

    def record(self, io: Optional[str]) -> str:
        shutil.rmtree(self.seen, ignore_errors=True)
        return self.run(io, self.bench, "record", "--output", self.seen, "--")

    def replay(self, io: str, verify: str, *before: object) -> float:
        """Once and without a warm-up, like the program."""
        self.clear(self.results)
        settings = [f"io={io}", "rounds=1", "warmup=0", "repetitions=1", f"verify={verify}",
                    "timeout=10m", f"targets.scratch={self.work}"]
        output_of(*before, self.bench, "--config", self.seen / "replay.yaml", "--output",
                  self.results, "--strict", *(f"--set={setting}" for setting in settings),
                  variables=VARIABLES)
        return float(read_rows(self.results / "summary.csv")[0]["time_s"])


@contextmanager
def traced(folder: Path, counts: Counter[str]) -> Iterator[Sequence[object]]:
    """Yields the words of strace, and then counts the calls on the files in a folder."""
    with tempfile.TemporaryDirectory() as logs:
        yield ["strace", "-ff", "--seccomp-bpf", "-y", "-s0", "-o", f"{logs}/log",
               "-e", f"trace=openat,{SYSTEM_CALLS}"]
        for log in Path(logs).iterdir():
            own: Counter[str] = Counter()
            for line in log.read_text(errors="replace").splitlines():
                # A rank of a replay makes its input files, and then opens its calls for the pass.
                if re.match(r'openat\(.*/calls/\d+>$', line):
                    own.clear()
                elif (call := TRACED.match(line)) and call[2].startswith(f"{folder}/"):
                    own.update(calls=1, bytes=int(call[3]))
            counts.update(own)


def compare_calls(stand: Stand, io: str) -> str:
    program: Counter[str] = Counter()
    replay: Counter[str] = Counter()
    with traced(stand.work, program) as strace:
        stand.run(io, *strace)
    stand.record(io)
    with traced(stand.work, replay) as strace:
        stand.replay(io, "false", *strace)
    return ", ".join(f"{replay[what] / program[what]:.3f} of {program[what]:,} {what}"
                     for what in ("calls", "bytes"))


def seconds_in_io(seen: Path) -> float:
    """Of the slowest rank, in all that the replay times. recorded.csv lacks deletions."""
    return float(max(sum(call.library + call.own * (call.op != "meet" or call.flags & IN_LIBRARY)
                         for call in calls(rank, sys.maxsize))
                     for rank in (seen / "calls").glob("[0-9]*"))) / 1e9


def take_turn(stand: Stand, io: str, times: Times, plain_first: bool) -> None:
    own_seconds = stand.program.own_seconds
    if own_seconds and plain_first:
        times.plain.append(own_seconds(stand.run(io)))
    output = stand.record(io)
    times.in_io.append(seconds_in_io(stand.seen))
    times.replayed.append(stand.replay(io, "true"))
    if own_seconds:
        times.recorded.append(own_seconds(output))
    if own_seconds and not plain_first:
        times.plain.append(own_seconds(stand.run(io)))


def ratio(firsts: list[float], seconds: list[float]) -> str:
    if not firsts:
        return "-"
    return str(ratio_of(firsts, seconds)) if firsts[1:] else f"{firsts[0] / seconds[0]:.2f} (once)"


def compare_times(stand: Stand, seconds: float) -> list[str]:
    times: dict[str, Times] = defaultdict(Times)
    start, turns = time.monotonic(), 0
    while not turns or (time.monotonic() - start) * (turns + 1) / turns < seconds:
        for io in COMPONENTS:
            take_turn(stand, io, times[io], turns % 2 == 0)
        turns += 1
    ompio, romio = times["ompio"], times["romio"]
    return [ratio(ompio.replayed, ompio.in_io), ratio(romio.replayed, romio.in_io),
            ratio(ompio.in_io, romio.in_io), ratio(ompio.replayed, romio.replayed),
            ratio(ompio.recorded + romio.recorded, ompio.plain + romio.plain)]


def print_loop(bench: Path, scratch: Path) -> None:
    output_of("mpicc", "-O2", "-o", scratch / "loop", PROGRAMS / "bare_loop.c", variables={})
    stand = Stand(bench, Program("loop", 1, [scratch / "loop"], []), scratch)
    pairs = [(stand.record(None), stand.run(None)) for _ in range(5)]
    for call in "MPI_File_write_at", "pwrite":
        each = figure(call + r": ([\d.]+)")
        added = [each(recorded) - each(plain) for recorded, plain in pairs]
        print(f"Recording adds {statistics.median(added):.0f} ns to {call} "
              f"({min(added):.0f} to {max(added):.0f})")


def print_tuned(stand: Stand, budget: str, tuned: Path) -> None:
    before = e3sm_seconds(stand.record(None))
    start = time.monotonic()
    output_of(stand.bench, "tune", "--config", stand.seen / "replay.yaml", "--output", tuned,
              "--set", f"budget={budget}", variables=VARIABLES)
    took = time.monotonic() - start
    with_settings = ("sh", "-ec", '. "$0"; exec "$@"', tuned / "settings.sh")
    after = statistics.median(e3sm_seconds(stand.run(None, *with_settings)) for _ in range(3))
    settings = re.findall(r"^export (.*)", (tuned / "settings.sh").read_text(), re.MULTILINE)
    print(f"After {took:.0f} s of tune, e3sm_io took {after:.2f} s in place of {before:.2f} s, and "
          f"was {before / after:.1f} times as fast, with: {' '.join(settings)}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the program, such as build/bin/bench")
    parser.add_argument("--e3sm", type=Path, help="a checkout of E3SM-IO, built in place")
    parser.add_argument("--program", nargs="+", action="append", default=[], metavar="WORD",
                        help="one more: NAME RANKS 'COMMAND' [INPUT_FILE...]")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="only these programs")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seconds", type=float, default=40, help="of timing for each program")
    parser.add_argument("--budget", default="2m", help="for tune")
    parser.add_argument("--target", default=tempfile.gettempdir())
    return parser.parse_args()


def print_table(stands: list[Stand], titles: list[str], row: Callable[[Stand], list[str]]) -> None:
    print("\n| program |", " | ".join(titles), "|\n" + "|---" * (len(titles) + 1) + "|")
    for stand in stands:
        print(f"| {stand.program.name}, {stand.program.ranks} ranks |", " | ".join(row(stand)), "|",
              flush=True)


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory(dir=options.target) as folder:
        scratch = Path(folder).resolve()
        stands = [Stand(options.bench, program, scratch) for program in programs(options)
                  if not options.only or program.name in options.only]
        if "calls" in options.parts:
            print_table(stands, ["replay over program, ompio", "the same, ROMIO"],
                        lambda stand: [compare_calls(stand, io) for io in COMPONENTS])
        if "time" in options.parts:
            print_table(stands, ["replay's time over program's, ompio", "the same, ROMIO",
                                 "ompio over ROMIO, program", "the same, replay",
                                 "recorded over not"],
                        lambda stand: compare_times(stand, options.seconds))
        print()
        if "loop" in options.parts:
            print_loop(options.bench, scratch)
        for stand in stands:
            if "tune" in options.parts and stand.program.name == "e3sm_io":
                print_tuned(stand, options.budget, scratch / "tuned")


if __name__ == "__main__":
    main()
