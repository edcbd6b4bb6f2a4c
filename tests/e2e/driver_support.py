"""Runs that are watched and interrupted, on this machine or on a Slurm cluster."""
import json
import os
import shutil
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from harness import BENCH, BUILD, ROOT, Run

PRELOADS = BUILD / "tests" / "preload"
# Tests start more ranks than a small machine has cores, and may run as root.
MPI_ENV = {"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_ALLOW_RUN_AS_ROOT": "1",
           "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
MPIRUN = ("mpirun", "--map-by", "slot:OVERSUBSCRIBE", "--bind-to", "none")
SMALL = {"shape": "64x64"}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def process_file(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def all_pids():
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def processes_with(word):
    """The arguments of each process that has this one among them, by process id."""
    found = {pid: process_file(pid, "cmdline").split("\0") for pid in all_pids()}
    return {pid: words for pid, words in found.items() if str(word) in words}


def parent_of(pid):
    fields = process_file(pid, "stat").rpartition(")")[2].split()
    return int(fields[1]) if fields else None


def leftovers(run, *folders):
    """What the run has in these folders and in shared memory."""
    pattern = f"*{run.record['id']}*"
    return [path for folder in (*folders, "/dev/shm") for path in Path(folder).glob(pattern)]


def assert_complete(run, rounds=1, repetitions=1):
    """Each case that is ok is verified, and has every sample exactly once."""
    good = run.rows(status="ok")
    assert good and {row["verified"] for row in good} == {"yes"}, run.summary
    assert {row["samples"] for row in good} == {str(rounds * repetitions)}
    cases = {row["case"] for row in good}
    found = Counter((row["case"], int(row["round"]), int(row["repetition"]))
                    for row in run.samples if row["case"] in cases)
    assert found == Counter((case, round + 1, repetition + 1) for case in cases
                            for round in range(rounds) for repetition in range(repetitions))


def assert_all_ok(run):
    assert [(row["status"], row["reason"]) for row in run.summary if row["status"] != "ok"] == []


def warning_tags(row):
    return {entry.partition(":")[0] for entry in row["warnings"].split("; ")}


def script(path, text):
    path.write_text("#!/bin/sh\n" + text + "\n")
    path.chmod(0o755)
    return path


class Clock:
    """Steers tests/preload/clock.c for a `bench` that gets `env`."""

    def __init__(self, folder, pace=1):
        self.file = folder / "clock"
        self.file.touch()
        self.env = {"LD_PRELOAD": f"{PRELOADS / 'clock.so'} {os.environ.get('LD_PRELOAD', '')}",
                    "CLOCK_SKIPS": str(self.file), "CLOCK_PACE": str(pace)}

    def skip(self, seconds):
        os.truncate(self.file, self.file.stat().st_size + seconds)

    def skip_command(self, seconds):
        return f"truncate -s +{seconds} '{self.file}'"

    def launcher(self, commands):
        """The setting `launcher`, for an mpirun that runs these before it starts workers."""
        path = script(self.file.with_name("launcher"),
                      f'case "$*" in *" worker "*) {commands};; esac\nexec {" ".join(MPIRUN)} "$@"')
        return [str(path), "-n", "{ranks}", "{command}"]

    def budget_in_launches(self, count):
        """Flags that make each launch take a second, which at a slow pace dwarfs its real time."""
        launcher = json.dumps(self.launcher(self.skip_command(1)))
        return "--set", f"budget={count}s", "--set", f"launcher={launcher}"


def with_mounts(commands):
    """Words for `before`: runs the shell commands in a mount namespace that only bench shares."""
    root = () if os.geteuid() == 0 else ("--map-root-user",)
    return ("unshare", *root, "--mount", "sh", "-ec", commands + '; exec "$@"', "sh")


class HeldRun(Run):
    """A run in the background, whose ranks have stopped with a new file open."""

    def __init__(self, workspace, config, at, before, env):
        super().__init__(config.with_suffix(".run"))
        self.hold = config.with_suffix(".hold")
        self.hold.touch()
        self.log = config.with_suffix(".log")
        preloads = f"{PRELOADS / 'hold.so'} {env.get('LD_PRELOAD', '')}"
        words = (*before, BENCH, "--config", config, "--output", self.folder)
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in words], stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                cwd=workspace.folder,
                env={**os.environ, **MPI_ENV, **env, "LD_PRELOAD": preloads,
                     "HOLD_FILE": str(self.hold), "HOLD_AT": str(at)})

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    @property
    def driver(self):
        """The process that has the run's lock."""
        lock = self.folder / "logs" / ".lock"
        return next(pid for pid in processes_with(self.folder)
                    if any(link.resolve() == lock for link in Path(f"/proc/{pid}/fd").iterdir()))

    def release(self):
        self.hold.unlink(missing_ok=True)

    def wait(self):
        return self.process.wait(timeout=90)

    def wait_until_gone(self):
        """For the ranks, their launcher, the driver and any outer tasks."""
        run_id = self.record["id"]
        wait_for(lambda: not processes_with(run_id) and not processes_with(self.folder))


@contextmanager
def held_run(workspace, config, at, ranks=2, before=(), env=None, samples=0):
    """Yields once each rank has created its `at`th file (the warm-up's is the first), and that
    many samples have found their way through the launcher."""
    run = HeldRun(workspace, config, at, before, env or {})
    try:
        wait_for(lambda: run.hold.stat().st_size >= ranks or run.process.poll() is not None)
        assert run.process.poll() is None, run.output
        wait_for(lambda: not samples or len(run.samples) >= samples)
        yield run
    finally:
        run.release()
        run.process.terminate()
        run.wait()


class Cluster:
    """Two Slurm nodes. `enter` are the words that run a command on the head node."""

    def __init__(self, head):
        self.enter = ("nsenter", f"--target={head}", "--net", "--uts", "--mount", "--pid",
                      f"--wd={ROOT}", "env", "SLURM_CONF=/run/mini-slurm/slurm.conf",
                      *(f"{name}={value}" for name, value in MPI_ENV.items()))
        daemons = [pid for pid in all_pids()
                   if process_file(pid, "comm") == "slurmd\n" and parent_of(pid) == head]
        assert len(daemons) == 2
        daemons.sort(key=lambda pid: "\nn2 /dev/shm " in process_file(pid, "mounts"))
        self.local_folders = [Path(f"/proc/{pid}/root/dev/shm") for pid in daemons]

    def ask(self, *words):
        return subprocess.run([*self.enter, *words], check=True, capture_output=True, text=True,
                              stdin=subprocess.DEVNULL, timeout=60).stdout.strip()

    def srun(self, *options):
        return (*self.enter, "srun", *options)

    def salloc(self, *options):
        return (*self.enter, "salloc", *options)

    def local_files(self):
        return [path for folder in self.local_folders for path in folder.iterdir()]

    def reset(self):
        self.ask("scancel", "--partition=main")
        wait_for(lambda: not self.ask("squeue", "--noheader"))
        for path in self.local_files():
            (shutil.rmtree if path.is_dir() else os.unlink)(path)


@contextmanager
def slurm_cluster(*settings):
    lines = ("SchedulerParameters=batch_sched_delay=0,sched_min_interval=0", *settings)
    with subprocess.Popen(
            [ROOT / "tests" / "cluster" / "mini-slurm", "2", "sh", "-c", "echo up; cat"],
            env={**os.environ, "SLURM_EXTRA": "\n".join(lines)}, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "up\n"
        yield Cluster(next(pid for pid in all_pids() if parent_of(pid) == process.pid))
