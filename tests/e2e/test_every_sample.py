"""Faults that come and go, small leaks, slow passes and stopped jobs get the right verdict."""
import os
import re
import signal

import pytest
from driver_support import (Clock, assert_complete, held_run, process_file, processes_with, script,
                            wait_for, with_mounts)
from harness import Run, Workspace, bench
from injection import fault, warnings

SMALL = {"shape": "64x64", "sync": False}
READ = {**SMALL, "kernel": "read"}
# The warm-up makes the first call, so these are the second and the third of five samples.
SOMETIMES = {"from_call": 3, "until_call": 4}

CASES = {
    "write": {**SMALL, "env": fault("flip", rank=1, **SOMETIMES)},
    "read": {**READ, "env": fault("drop", "MPI_File_read_at_all", rank=0, **SOMETIMES)},
    "short": {**SMALL, "env": fault("drop", rank=1, **SOMETIMES)},
    "warm-up": {**SMALL, "env": fault("flip", rank=1, until_call=1)},
    "heap": {**SMALL, "records": 4, "env": fault("leak", rank=1, amount=26112)},
    "descriptor": {**READ, "env": fault("descriptor", "MPI_File_read_at_all", rank=0)},
    "flood": {**SMALL, "env": fault("leak", rank=1, amount=20 * 2**20)},
    "cache": {**SMALL, "env": fault("leak", amount=2**20, until_call=3)},
    "two\nlines": {**SMALL, "env": fault("exit", rank=1, amount=3)},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    blocks = [{**block, "label": label} for label, block in CASES.items()]
    healthy = {**SMALL, "label": "healthy", "kernel": ["write", "read"],
               "api": ["mpiio", "hdf5", "netcdf", "pnetcdf", "posix"]}
    return Workspace(tmp_path_factory.mktemp("samples")).run([*blocks, healthy], code=1,
                                                             repetitions=5)


@pytest.mark.parametrize("label, start, end", [
    ("write", "wrong value at index [32,0]", "(verify phase, rank 1); 2 of 5 samples were wrong"),
    ("read", "wrong value at index [0,0]", "(verify phase, rank 0); 2 of 5 samples were wrong"),
    ("short", "the file has 8192 bytes", "; 2 of 5 samples were wrong"),
    ("warm-up", "wrong value", "; a warm-up was wrong, and 0 of 5 samples")])
def test_the_reason_counts_the_wrong_samples(run, label, start, end):
    row = run.row(label=label, status="corrupt")
    assert row["reason"].startswith(start) and row["reason"].endswith(end), row["reason"]
    assert row["mib_s"] == ""


@pytest.mark.stack_independent
def test_verify_last_sees_only_the_last_sample(workspace):
    last = {**SMALL, "label": "last", "env": fault("flip", rank=1, from_call=6)}
    run = workspace.run([CASES["write"], last], code=1, repetitions=5, verify="last")
    assert run.row(label="")["verified"] == "yes"
    assert run.row(label="last", status="corrupt")["reason"].endswith("(verify phase, rank 1)")


def test_a_small_leak_is_a_warning_with_its_rate_and_a_large_one_a_status(run):
    heap = run.row(label="heap", status="ok")
    assert re.search(r"rank 1 .*heap by 10\d KiB.*25\.\d KiB a record", warnings(heap)["leak"])
    assert int(heap["growth_bytes_per_iter"]) == pytest.approx(4 * 26112, rel=0.05)
    assert warnings(run.row(label="descriptor"))["leak"].endswith("file descriptors by 1")
    assert run.row(label="flood", status="leak")["mib_s"]


def test_healthy_libraries_and_a_cache_that_fills_are_no_leak(run):
    for row in run.rows(label="healthy") + run.rows(label="cache"):
        assert row["status"] == "ok" and "leak" not in warnings(row), row


def test_a_failure_has_its_fields_and_a_label_is_not_its_cause(run):
    wrong = run.row(label="write")
    assert (wrong["failed_phase"], wrong["failed_rank"]) == ("verify", "1")
    reason = run.row(label="two\nlines", status="crash")["reason"]
    assert "exit status 3" in reason and "lines" not in reason


def test_every_row_names_its_run(run):
    record = (run.folder / "run.yaml").read_text()
    (run_id, started), = {(row["run"], row["started_utc"]) for row in run.summary}
    assert f"id: {run_id}\n" in record and re.search(f"started_utc: .?{started}", record)


def test_the_output_fits_a_log(run):
    lines = (run.done.stdout + run.done.stderr).splitlines()
    # Paths are for copying, and are never broken.
    assert [line for line in lines if len(line) > 120 and "/" not in line] == []


@pytest.mark.stack_independent
@pytest.mark.in_memory
def test_a_slow_pass_is_told_from_a_hung_one_and_both_say_how_far_they_came(workspace):
    many = {**SMALL, "api": "posix", "records": 100}
    run = workspace.run([
        {**many, "label": "slow", "env": fault("sleep", "pwrite", rank=1, amount=150000)},
        {**many, "label": "hung", "env": fault("hang", "pwrite", from_call=26)},
    ], code=1, timeout=3)
    slow = re.match(r"slow, not hung: .* 3.00 s .* (\d+)% .* about ([\d.]+) s",
                    run.row(label="slow", status="timeout", failed_rank=1)["reason"])
    # At most 20 records fit into that time, and fewer on a busy machine.
    assert slow and 1 <= int(slow[1]) <= 22
    assert float(slow[2]) == pytest.approx(300 / int(slow[1]), rel=0.2)
    hung = run.row(label="hung", status="timeout", failed_in="pwrite64")
    assert re.match(r"no progress.* 25% ", hung["reason"])


@pytest.mark.stack_independent
def test_a_sample_that_was_suspended_is_measured_again(workspace):
    """It stands still for an hour, in which the ranks' timers go off."""
    clock = Clock(workspace.folder)
    with held_run(workspace, workspace.config(SMALL, budget="10m"), 2, env=clock.env) as run:
        launch = processes_with(run.record["id"])
        job = [run.driver, *launch]
        for pid in job:
            os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: all("State:\tT" in process_file(pid, "status") for pid in job))
        run.release()
        clock.skip(3600)
        ranks = [pid for pid, words in launch.items() if words[1] == "internal"]
        assert len(ranks) == 2
        for pid in ranks:
            os.kill(pid, signal.SIGALRM)
        for pid in job:
            os.kill(pid, signal.SIGCONT)
        assert run.wait() == 0, run.output
    assert_complete(run)
    assert float(run.row()["worst_s"]) < 3600 and "Ended early" not in run.output


@pytest.mark.stack_independent
@pytest.mark.parametrize("words, reason", [
    ("srun: error: n2: task 1: Out Of Memory", "out of memory: "),
    ("srun: error: n2: task 1: Exited with exit code 3", "did not start (exit status 3)")])
def test_a_task_that_srun_has_lost_ends_the_launch_without_a_timeout(workspace, words, reason):
    launcher = script(workspace.folder / "lossy",
                      f"case $* in *worker*) echo '{words}'; exec sleep 600; esac")
    run = workspace.run(SMALL, code=1, launcher=[str(launcher), "{ranks}", "{command}"])
    assert reason in run.row()["reason"]


@pytest.mark.stack_independent
def test_a_closed_stream_gets_no_file_of_the_run(workspace):
    closed = ("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh")
    run = workspace.run({**SMALL, "ranks": 1}, before=closed, code=1)
    assert_complete(run)
    assert (run.folder / "logs" / ".lock").read_text() == ""
    assert len((run.folder / "journal.csv").read_text().splitlines()) == 2


@pytest.mark.stack_independent
def test_a_folder_whose_first_write_failed_can_be_used_again(workspace):
    config, folder = workspace.config({**SMALL, "ranks": 1}), workspace.folder / "run"
    done = bench("--config", config, "--output", folder, code=2,
                 before=("sh", "-c", 'ulimit -f 1; exec "$@"', "sh"))
    assert "File too large" in done.stderr
    bench("--config", config, "--output", folder)
    assert_complete(Run(folder))


@pytest.mark.stack_independent
def test_a_kill_that_the_control_group_has_counted_is_named(workspace):
    """In a mount namespace of the test's own, a plain file stands in for the kernel's count."""
    groups = dict(line.split(":", 2)[1:] for line in process_file("self", "cgroup").split())
    events = (f"/sys/fs/cgroup/memory{groups['memory']}/memory.oom_control" if "memory" in groups
              else f"/sys/fs/cgroup{groups['']}/memory.events")
    mounts = with_mounts(f"mount -t tmpfs none /sys/fs/cgroup; mkdir -p $(dirname {events})")
    launcher = script(workspace.folder / "killed",
                      f"printf 'oom 1\\noom_kill 1\\n' >{events}; exit 137")
    run = workspace.run(SMALL, code=1, before=mounts,
                        launcher=[str(launcher), "{ranks}", "{command}"])
    assert run.row(status="crash")["reason"].startswith("out of memory: ")
