"""Runs the built `bench` and reads what it wrote."""
import csv
import json
import os
import shlex
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BENCH_BUILD", ROOT / "build")).resolve()
BENCH = BUILD / "bin" / "bench"
PROGRAMS = ROOT / "tests" / "e2e" / "programs"


def bench(*arguments, code=0, env=None, before=(), cwd=None, timeout=300):
    """Runs one command, after the launcher words in `before`, and checks its exit code."""
    done = subprocess.run(
        [str(word) for word in (*before, BENCH, *arguments)], cwd=cwd, timeout=timeout,
        env={**os.environ, **(env or {})}, stdin=subprocess.DEVNULL, capture_output=True,
        text=True, errors="replace")
    if code is not None:
        assert done.returncode == code, done.stdout + done.stderr
    return done


def compile_like_bench(source, program, *flags):
    """With the libraries that the build found."""
    targets = json.loads((BUILD / "compile_commands.json").read_text())
    words = shlex.split(next(target["command"] for target in targets
                             if target["file"].endswith("cli/main.c")))
    linked = subprocess.run(["ldd", BENCH], capture_output=True, text=True, check=True).stdout
    libraries = [line.split()[2] for line in linked.splitlines() if "netcdf" in line.split()[0]]
    subprocess.run(["mpicc", *(word for word in words if word.startswith("-isystem")), "-o",
                    program, *flags, PROGRAMS / source, *libraries], check=True)
    return program


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Run:
    """A result folder, and the process that made it."""

    def __init__(self, folder, done=None):
        self.folder = Path(folder)
        self.done = done

    @property
    def summary(self):
        rows = read_csv(self.folder / "summary.csv")
        assert rows, "summary.csv has no rows"
        return rows

    @property
    def samples(self):
        return read_csv(self.folder / "samples.csv")

    @property
    def record(self):
        return yaml.safe_load((self.folder / "run.yaml").read_text(encoding="utf-8"))

    def rows(self, **wanted):
        """At least one, so that a loop over them cannot pass by checking nothing."""
        rows = [row for row in self.summary
                if all(row[key] == str(value) for key, value in wanted.items())]
        assert rows, (wanted, [(row["status"], row["reason"]) for row in self.summary])
        return rows

    def row(self, **wanted):
        rows = self.rows(**wanted)
        assert len(rows) == 1, rows
        return rows[0]


class Workspace:
    """A scratch target, and a place for configs and results."""

    def __init__(self, folder, target=None):
        self.folder = folder
        self.target = target or folder / "target"
        self.target.mkdir(exist_ok=True)
        self.count = 0

    def config(self, matrix, **settings):
        """Writes a config of one short round, on two ranks unless the matrix says otherwise."""
        self.count += 1
        blocks = matrix if isinstance(matrix, list) else [matrix]
        path = self.folder / f"config{self.count}.yaml"
        path.write_text(yaml.safe_dump({
            "targets": {"tmp": str(self.target)}, "rounds": 1, "repetitions": 1,
            "oversubscribe": True, "seed": 1, **settings,
            "matrix": [{"ranks": 2, "pml": "ob1", **block} for block in blocks],
        }, sort_keys=False), encoding="utf-8")
        return path

    def run(self, matrix, *flags, code=0, env=None, before=(), **settings):
        config = self.config(matrix, **settings)
        output = self.folder / f"run{self.count}"
        return Run(output, bench("--config", config, "--output", output, *flags,
                                 code=code, env=env, before=before))
