"""Faults from outside get their status, reason and log, and are blamed on the right case."""
import re
import sys
import tempfile

import pytest

from arrays import expected_arrays, stored_arrays
from driver_support import Clock
from harness import Workspace
from injection import fault, leftovers, log_of, warnings

# On two ranks, each rank moves this many bytes of these float32 shapes.
SMALL, SMALL_BYTES = "64x64", 8192
LARGE, LARGE_BYTES = "128x128", 32768

FAILURES = {
    "crash": (fault("crash", rank=1), "crash", r"SIGSEGV in inject_crash \(timed phase, rank 1\)"),
    "jump": (fault("jump", rank=0), "crash", r"SIGSEGV in inject_jump \(timed phase, rank 0\)"),
    "abort": (fault("abort", rank=1), "crash",
              r"SIGABRT in MPI_File_write_at_all \(timed phase, rank 1\)"),
    "exit": (fault("exit", rank=1, amount=3), "crash", r"the ranks ended with exit status .*"),
    "finalize": (fault("crash", "MPI_Finalize", rank=1), "crash",
                 r"SIGSEGV in inject_crash \(finalize phase, rank 1\)"),
    # Rank 0 waits in the collective call for ever.
    "error": (fault("error", rank=1), "error",
              r"MPI_File_write_at_all: MPI_ERR_IO.* \(timed phase, rank 1\)"),
    "flip": (fault("flip", rank=1), "corrupt",
             r"wrong value at index \[32,0\]: expected \S+, found \S+ \(verify phase, rank 1\); "
             r"2 of 2 samples were wrong"),
    "later": (fault("crash", from_call=3, rank=0), "crash", r"SIGSEGV in inject_crash .*"),
}


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("failed"))
    blocks = [{"shape": SMALL, "label": label, "env": env} for label, (env, *_) in FAILURES.items()]
    run = workspace.run([*blocks, {"shape": SMALL, "label": "healthy"}], code=1, rounds=2,
                        repetitions=2)
    return run, workspace.target


@pytest.mark.parametrize("label", FAILURES)
def test_a_failure_has_its_status_reason_and_log_and_no_bandwidth(failed, label):
    run, (_, status, reason) = failed[0], FAILURES[label]
    row = run.row(label=label)
    assert row["status"] == status and re.fullmatch(reason, row["reason"]), row["reason"]
    assert f"{status}: {row['reason']}" in log_of(run, row)
    assert row["mib_s"] == row["time_s"] == "" and row["verified"] != "yes"


def test_the_run_goes_on_and_repeats_only_what_works(failed):
    run = failed[0]
    healthy = run.row(label="healthy")
    assert (healthy["status"], healthy["samples"]) == ("ok", "4")
    assert len(list(run.folder.glob("logs/launch-*.log"))) == len(FAILURES) + 2
    assert [row["repetition"] for row in run.samples if row["label"] == "later"] == ["1"]


def test_nothing_is_left_behind(failed):
    assert leftovers(*failed) == []


@pytest.mark.parametrize("label, rank", [("crash", 1), ("jump", 0)])
def test_the_log_has_the_stack_from_the_fault_outwards(failed, label, rank):
    log = log_of(failed[0], failed[0].row(label=label))
    frames = re.findall(rf"rank {rank} frame (\d+): (\S+) in (\S+)", log, re.M)
    assert frames[0] == ("1", f"inject_{label}", "faults.so")
    assert "MPI_File_write_at_all" in [function for _, function, _ in frames]
    assert "bench" in [library for _, _, library in frames]


@pytest.mark.in_memory
def test_a_hang_is_a_timeout_that_says_where(workspace):
    run = workspace.run([
        {"shape": SMALL, "api": "mpiio", "env": fault("hang")},
        {"shape": SMALL, "api": "posix", "env": fault("hang", "pwrite", rank=1)},
    ], code=1, timeout=2)
    for api, function in [("mpiio", "MPI_File_write_at_all"), ("posix", "pwrite64")]:
        row = run.row(api=api, status="timeout")
        assert (row["failed_in"], row["failed_phase"]) == (function, "timed")
        assert 1 < float(re.match(r"no progress for (\S+) s", row["reason"])[1]) <= 2
        assert f": {function} in faults.so" in log_of(run, row)
    assert run.row(api="posix")["failed_rank"] == "1", "rank 0 only waits for it"
    assert leftovers(run, workspace.target) == []


@pytest.mark.stack_independent
@pytest.mark.in_memory
def test_the_slowest_rank_is_the_sample_and_the_timeout_is_for_each_pass(workspace):
    run = workspace.run({"shape": SMALL, "api": "posix", "sync": False,
                         "env": fault("sleep", "pwrite", rank=1, amount=400000)},
                        timeout=3, repetitions=8)
    assert len(run.samples) == 8
    for sample in run.samples:
        assert float(sample["fastest_rank_s"]) < float(sample["total_s"])
        assert float(sample["transfer_s"]) >= 0.4


def test_romio_is_blamed_for_its_null_pointer(workspace):
    run = workspace.run({"shape": SMALL, "io": "romio", "nonblocking": True}, code=1)
    assert re.match(r"SIGSEGV in \w*File_iwrite\w*_all ", run.row(status="crash")["reason"])


WRITES = "MPI_File_write_at_all+pwrite"
DAMAGE = {
    # Rank 0's part, so that the file has its full size, in the last sample alone.
    "dropped write": ("write", fault("drop", WRITES, rank=0, bytes=LARGE_BYTES, from_call=2)),
    "flipped write": ("write", fault("flip", WRITES, rank=0, bytes=LARGE_BYTES, from_call=2)),
    "dropped read": ("read", fault("drop", "MPI_File_read_at_all", rank=0, bytes=LARGE_BYTES,
                                   from_call=2)),
}


@pytest.mark.parametrize("damage", [
    "dropped write", pytest.param("flipped write", marks=pytest.mark.stack_independent),
    pytest.param("dropped read", marks=pytest.mark.stack_independent)])
def test_damage_is_found_in_every_api(workspace, damage):
    kernel, env = DAMAGE[damage]
    in_mpiio = {**env, "FAULT_IN": env["FAULT_IN"].split("+")[0]}
    # PnetCDF 1.15 would go round MPI-IO, and so round the fault.
    blocks = [{"api": ["mpiio", "hdf5", "netcdf"], "env": in_mpiio},
              {"api": "pnetcdf", "hints": {"nc_driver": "mpiio"}, "env": in_mpiio}]
    if kernel == "write":
        blocks.append({"api": "posix", "env": env})
    run = workspace.run([{"kernel": kernel, "shape": LARGE, **block} for block in blocks], code=1)
    for row in run.summary:
        assert row["status"] == "corrupt", row["api"]
        assert row["failed_phase"] == "verify" and "index [0,0]" in row["reason"]


@pytest.mark.stack_independent
def test_a_short_file_is_found_without_verification(workspace):
    run = workspace.run([{"shape": SMALL, "env": fault("drop", rank=1)},
                         {"shape": LARGE}], code=1, verify=False)
    assert f"{SMALL_BYTES} bytes instead of {2 * SMALL_BYTES}" in run.row(
        status="corrupt")["reason"]
    assert run.row(status="ok")["verified"] == "no"


@pytest.mark.stack_independent
def test_keep_leaves_a_corrupt_file_with_the_reported_values(workspace):
    run = workspace.run({"shape": SMALL, "dtype": "int32", "env": fault("flip", rank=1)}, "--keep",
                        code=1, seed=5)
    row = run.row(status="corrupt")
    expected, found = expected_arrays(row, 5)[0, 0], stored_arrays(row)[0, 0]
    assert (expected != found).sum() == 1
    assert f"[32,0]: expected {expected[32, 0]}, found {found[32, 0]} " in row["reason"]


def statuses(run):
    return {row["shape"]: row["status"] for row in run.summary}


@pytest.mark.stack_independent
def test_a_crash_among_other_cases_hits_only_its_own(workspace):
    run = workspace.run({"shape": [SMALL, LARGE, "8x8", "16x16"],
                         "env": fault("crash", bytes=LARGE_BYTES)}, code=1, seed=1)
    assert statuses(run) == {SMALL: "ok", LARGE: "crash", "8x8": "ok", "16x16": "ok"}
    assert not [row for row in run.summary if "unstable" in warnings(row)]


@pytest.mark.stack_independent
def test_a_crash_that_needs_another_case_first_is_not_blamed(workspace):
    run = workspace.run({"shape": [SMALL, LARGE], "env": fault(
        "crash", bytes=LARGE_BYTES, after_bytes=SMALL_BYTES)}, seed=1, rounds=4, code=1)
    assert "2 cases: 1 ok, 1 unstable." in run.done.stdout
    assert statuses(run) == {SMALL: "ok", LARGE: "ok"}
    assert {row["rounds"] for row in run.summary} == {"4"}
    assert "unstable" not in warnings(run.row(shape=SMALL))
    warning = warnings(run.row(shape=LARGE))["unstable"]
    assert "SIGSEGV in inject_crash" in warning
    assert (run.folder / warning.split("see ")[1]).exists()


@pytest.mark.stack_independent
def test_a_suspect_that_is_only_slow_explains_no_crash(workspace):
    """The third launch is the one in which the earlier case is run alone."""
    count = workspace.folder / "launches"
    launcher = Clock(workspace.folder).launcher(
        f'echo >> {count}; [ "$(wc -l < {count})" = 3 ] && unset FAULT_BYTES FAULT_AFTER_BYTES && '
        "export FAULT=late FAULT_IN=pwritev FAULT_AMOUNT=20000")
    run = workspace.run({"shape": [SMALL, LARGE], "decomp": "1x2", "io": "ompio"}, code=1,
                        env=fault("crash", bytes=str(LARGE_BYTES), after_bytes=str(SMALL_BYTES)),
                        launcher=launcher)
    assert "slow, not hung" in run.row(shape=SMALL)["reason"]
    assert "SIGSEGV" in warnings(run.row(shape=LARGE))["unstable"]


@pytest.mark.stack_independent
def test_a_crash_in_finalize_is_traced_to_its_case(workspace):
    run = workspace.run({"shape": [SMALL, LARGE, "8x8"],
                         "env": fault("crash", "MPI_Finalize", after_bytes=LARGE_BYTES)}, code=1)
    assert statuses(run) == {SMALL: "ok", LARGE: "crash", "8x8": "ok"}
    assert "(finalize phase" in run.row(shape=LARGE)["reason"]


@pytest.mark.stack_independent
def test_a_case_that_dooms_the_next_one_is_blamed_in_its_place(workspace):
    env = fault("crash", "MPI_File_write_at_all+MPI_Finalize", after_bytes=LARGE_BYTES)
    run = workspace.run({"shape": [SMALL, LARGE, "8x8", "16x16"], "env": env}, code=1, warmup=0,
                        seed=1)
    assert statuses(run) == {SMALL: "ok", LARGE: "crash", "8x8": "ok", "16x16": "ok"}


# A launcher whose lines are late, except for those that report a failure.
OVERTAKING = """
import queue, subprocess, sys, threading, time
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
late = queue.Queue()
def write(line):
    sys.stdout.buffer.write(line)
    sys.stdout.flush()
def deliver():
    for due, line in iter(late.get, None):
        time.sleep(max(0, due - time.monotonic()))
        write(line)
thread = threading.Thread(target=deliver)
thread.start()
for line in child.stdout:
    if b"\\tfailure\\t" in line or b"\\tcause\\t" in line:
        write(line)
    else:
        late.put((time.monotonic() + 0.5, line))
late.put(None)
thread.join()
sys.exit(child.wait())
"""


@pytest.mark.stack_independent
def test_a_failure_that_overtakes_earlier_events_still_hits_its_own_case(workspace):
    script = workspace.folder / "overtaking.py"
    script.write_text(OVERTAKING)
    launcher = [sys.executable, str(script), "mpirun", "--allow-run-as-root", "--oversubscribe",
                "-n", "{ranks}", "{command}"]
    run = workspace.run({"shape": [SMALL, LARGE, "8x8"], "sync": False,
                         "env": fault("error", rank=1, bytes=LARGE_BYTES)}, code=1,
                        launcher=launcher)
    assert statuses(run) == {SMALL: "ok", LARGE: "error", "8x8": "ok"}


@pytest.mark.stack_independent
def test_what_does_not_fit_is_skipped_with_the_figures(workspace):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        targets = {"disk": str(workspace.target), "memory": memory}
        run = workspace.run([
            {"label": "array", "target": "disk", "shape": "1e7x1e7"},
            # Records make a large file out of a small buffer.
            {"label": "file", "shape": "1e8", "dtype": "int8", "records": 10**8},
        ], code=1, targets=targets)
    figure = r"[\d.]+ [KMGTP]iB"
    assert re.match(rf"needs 364 TiB of memory.* {figure}",
                    run.row(label="array", status="skipped")["reason"])
    assert re.match(r"needs 8.88 PiB of memory.* tmpfs",
                    run.row(label="file", target="memory", status="skipped")["reason"])
    on_disk = run.row(label="file", target="disk", status="skipped")["reason"]
    assert re.match(rf"needs 8.88 PiB of (space.* {figure}|.*tmpfs)", on_disk)
    assert not list(run.folder.glob("logs/launch-*"))
