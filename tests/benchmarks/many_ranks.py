"""Time and memory of the driver and of two ranks, as a job grows over several Slurm nodes.

It needs root for tests/cluster/mini-slurm, and about 10 MiB of memory for each rank.
"""
import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench_runs import read_rows

MINI_SLURM = Path(__file__).resolve().parents[1] / "cluster" / "mini-slurm"
POLL_SECONDS = 0.002  # for each rank, since looking for processes takes the CPU from them
# A rank's share is the same at every size, so whatever grows is a cost of the size itself.
CASES = {
    "posix": {"api": "posix", "shape": "16384"},
    "aggregate": {"api": "mpiio", "shape": "64x256", "decomp": "scattered:4",
                  "access": "aggregate"},
    "read": {"kernel": "read", "api": "mpiio", "shape": "16384", "access": "independent"},
}


@dataclass
class Watched:
    """The highest readings of one process. A poll may miss its last moments."""

    folder: Path
    cpu_s: float = 0
    private_kib: int = 0

    def read(self) -> None:
        try:
            status = (self.folder / "status").read_text()
            self.cpu_s = int((self.folder / "schedstat").read_text().split()[0]) / 1e9
            private = int(status.split("RssAnon:")[1].split()[0])
        except (OSError, IndexError):  # it has ended
            return
        self.private_kib = max(self.private_kib, private)


def role_of(folder: Path, bench: Path, ranks: int) -> str:
    try:
        if os.readlink(folder / "exe") != str(bench):
            return ""
        words = (folder / "cmdline").read_text().split("\0")
        variables = (folder / "environ").read_text(errors="replace").split("\0")
    except OSError:
        return ""
    if "worker" not in words:
        return "driver" if "--config" in words else ""
    if "SLURM_PROCID=0" in variables:
        return "rank 0"
    return "last rank" if f"SLURM_PROCID={ranks - 1}" in variables else ""


def watch(job: "subprocess.Popen[bytes]", bench: Path, ranks: int) -> dict[str, Watched]:
    watched: dict[str, Watched] = {}
    while job.poll() is None:
        for folder in Path("/proc").glob("[0-9]*") if len(watched) < 3 else ():
            role = role_of(folder, bench, ranks)
            if role:
                watched.setdefault(role, Watched(folder))
        for process in watched.values():
            process.read()
        time.sleep(POLL_SECONDS * ranks)
    return watched


def measure(bench: Path, folder: Path, nodes: int, ranks: int, case: str) -> dict[str, str]:
    config, output = folder / f"{ranks}.yaml", folder / str(ranks)
    # The nodes pretend to have CPUs of their own, so bench cannot know that ranks must yield.
    common = {"ranks": ranks, "nodes": nodes, "scaling": "weak", "pml": "ob1", "sync": False,
              "mca": {"mpi_yield_when_idle": 1}}
    config.write_text(json.dumps({
        "targets": {"tmp": str(folder)}, "oversubscribe": True, "rounds": 1, "repetitions": 1,
        "warmup": 0, "matrix": {**common, **CASES[case]}}))
    start = time.monotonic()
    with subprocess.Popen(
            ["salloc", "--quiet", f"--nodes={nodes}", "--exclusive", str(bench), "--config",
             str(config), "--output", str(output), "--strict"],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as job:
        watched = watch(job, bench, ranks)
    figures = {"the whole run, s": f"{time.monotonic() - start:.1f}"}
    [row] = read_rows(output / "summary.csv")
    if (row["status"], row["verified"], row["nodes_used"]) != ("ok", "yes", str(nodes)):
        sys.exit(f"{ranks} ranks: {row['status']}: {row['reason']}")
    figures["the pass, ms"] = f"{1000 * float(row['time_s']):.1f}"
    for role in "driver", "rank 0", "last rank":
        figures[f"{role}: CPU time, s"] = f"{watched[role].cpu_s:.3f}"
        figures[f"{role}: private memory, KiB"] = str(watched[role].private_kib)
    figures["run.yaml, bytes"] = str((output / "run.yaml").stat().st_size)
    figures["logs, bytes"] = str(sum(log.stat().st_size for log in (output / "logs").iterdir()))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--ranks", type=int, nargs="+", default=[16, 64, 256])
    parser.add_argument("--case", choices=CASES, default="posix",
                        help="on 2 cores, the others take minutes at 256 ranks")
    parser.add_argument("--nodes", type=int, default=4)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        os.execv(MINI_SLURM, [str(MINI_SLURM), str(options.nodes), sys.executable, *sys.argv,
                              "--inside"])
    with tempfile.TemporaryDirectory() as folder:
        for ranks in options.ranks:
            print(f"{ranks} ranks")
            figures = measure(options.bench.resolve(), Path(folder), options.nodes, ranks,
                              options.case)
            for name, figure in figures.items():
                print(f"  {name:32}{figure:>8}", flush=True)


if __name__ == "__main__":
    main()
