import math
import re

import h5py
import pytest
import yaml
from driver_support import Clock
from harness import BUILD, Run, bench

pytestmark = pytest.mark.stack_independent

FAULTS = BUILD / "tests" / "preload" / "faults.so"


def fault(**variables):
    return {"LD_PRELOAD": str(FAULTS), **variables}


def shrink(workspace, run, *flags, code=0, env=None):
    output = workspace.folder / "shrunk"
    return Run(output, bench("shrink", run.folder, run.summary[0]["case"][:7], "--output", output,
                             *flags, code=code, env=env))


def minimal(shrunk):
    return yaml.safe_load((shrunk.folder / "minimal.yaml").read_text())["matrix"][0]


def section(text, title):
    return text.partition(title + ":\n")[2].partition("\n\n")[0].split()


def test_finds_the_least_ranks_and_bytes_and_what_avoids_a_crash(workspace):
    run = workspace.run({
        "ranks": 3, "shape": "90x10", "variables": 2, "label": "`<b>",
        "env": fault(FAULT="crash", FAULT_MIN_BYTES=400, FAULT_MIN_RANKS=2)}, code=1)
    shrunk = shrink(workspace, run)
    case = minimal(shrunk)
    assert case["ranks"] == 2 and "variables" not in case
    rows, columns = map(int, case["shape"].split("x"))
    assert math.ceil(rows / 2) * columns * 4 == 400

    text = shrunk.done.stdout
    assert re.search("one rank's call.* 19x10 fails.* 18x10 passes", text)
    assert {"steps=2", "access=independent", "env={}", "api=posix"} <= set(
        section(text, "Avoided by any one of"))
    assert "io=romio" in section(text, "Not avoided by")
    assert "failed in 3 of 3 tries" in text and "intermittent" not in text

    report = (shrunk.folder / "report.md").read_text()
    assert re.match("# crash .*mpiio write.*`SIGSEGV in inject_crash`", report)
    assert "inject_crash in faults.so" in report.partition("## Backtrace")[2]
    assert run.record["versions"]["mpi"] in report
    again = Run(workspace.folder / "again")
    bench("--config", shrunk.folder / "minimal.yaml", "--output", again.folder, code=1)
    assert "SIGSEGV in inject_crash" in again.row(status="crash")["reason"]
    assert not list(workspace.target.iterdir())


def test_shrinks_a_leak(workspace):
    run = workspace.run({
        "kernel": "alltoallw", "shape": "8x8", "iterations": 200,
        "env": fault(FAULT="leak", FAULT_IN="MPI_Alltoallw", FAULT_AMOUNT=4096)}, code=1)
    shrunk = shrink(workspace, run)
    assert (minimal(shrunk)["ranks"], minimal(shrunk)["shape"]) == (1, "1x1")
    assert "exchange=packed" in section(shrunk.done.stdout, "Avoided by any one of")


def test_says_when_a_failure_is_intermittent_and_when_the_budget_ends(workspace):
    """Each launch takes a minute, and every second one fails."""
    clock, odd = Clock(workspace.folder), workspace.folder / "odd"
    launcher = clock.launcher(f"{clock.skip_command(60)}; rmdir '{odd}' 2>/dev/null || "
                              f"{{ mkdir '{odd}'; export FAULT=flip; }}")
    run = workspace.run({"ranks": 1, "shape": "4096x64", "env": fault()}, code=1, launcher=launcher)
    assert run.summary[0]["status"] == "corrupt"
    text = shrink(workspace, run, "--set", "budget=10m", env=clock.env).done.stdout
    assert "intermittent" in text and "ended early" in text


def test_shrinks_a_fault_that_spoils_one_file_in_ten(workspace):
    flip = fault(FAULT="flip", FAULT_IN="pwrite", FAULT_MIN_BYTES=16, FAULT_CHANCE=0.1,
                 FAULT_DRAWS=str(workspace.folder / "draws"))
    run = workspace.run({"api": "posix", "ranks": 1, "shape": "12", "sync": False, "env": flip},
                        code=1, repetitions=200, warmup=0)
    shrunk = shrink(workspace, run, "--set", "repetitions=1")
    assert "The failure is intermittent" in shrunk.done.stdout
    avoided = section(shrunk.done.stdout, "Avoided by any one of")
    assert "env={}" in avoided and "pml=ucx" not in avoided
    assert 4 <= int(minimal(shrunk)["shape"]) <= 6
    assert yaml.safe_load((shrunk.folder / "minimal.yaml").read_text())["repetitions"] > 16


def test_says_when_the_failure_is_gone_and_refuses_other_cases(workspace):
    run = workspace.run({"ranks": 1, "shape": "8x8", "api": ["mpiio", "posix"]}, code=1,
                        env=fault(FAULT="crash"))
    failed, passed = (row["case"] for row in run.summary)
    assert f"is ok; failed cases are {failed}" in bench("shrink", run.folder, passed, code=2).stderr
    assert "has no case 'x'" in bench("shrink", run.folder, "x", code=2).stderr
    assert "several cases" in bench("shrink", run.folder, "c", code=2).stderr
    shrunk = shrink(workspace, run, code=1)
    assert re.search("did not fail.* 8 tries", shrunk.done.stdout)
    assert not (shrunk.folder / "report.md").exists()


def test_shrinks_a_grid_and_takes_changes_from_set(workspace):
    run = workspace.run({"api": "mpiio", "ranks": 4, "shape": "2x2", "decomp": "2x2",
                         "layout": "chunked", "env": fault(FAULT="crash", FAULT_BYTES=4)}, code=1)
    assert "layout=chunked" in run.done.stdout
    assert "2 cases" in shrink(workspace, run, "--set", "dtype=int8,int32", code=2).done.stderr
    shrunk = shrink(workspace, run, "--set", "matrix.dtype=INT32")
    assert "dtype=int32 decomp=2x2" in shrunk.done.stdout
    assert (minimal(shrunk)["ranks"], minimal(shrunk)["shape"]) == (1, "1x1")
    assert "layout=chunked" in section(shrunk.done.stdout, "Not avoided by")


def test_another_file_is_no_way_round_a_source_that_fails(workspace):
    with h5py.File(workspace.folder / "mine.h5", "w") as file:
        file.create_dataset("v", data=[1.0] * 64)
    run = workspace.run({"kernel": "read", "api": "hdf5", "ranks": 1,
                         "source": f"{workspace.folder}/mine.h5:v",
                         "env": fault(FAULT="crash", FAULT_IN="MPI_File_read_at_all")}, code=1)
    assert all(row["source"] for row in shrink(workspace, run).summary)


def test_a_maps_order_that_leaves_the_case_as_it_is_is_no_change(workspace):
    path = workspace.folder / "map.txt"
    path.write_text("version 2001 npes 1 ndims 2\n2 1\n0 1\n1\n")
    run = workspace.run({"ranks": 1, "decomp": f"map:{path}", "map_order": "c", "shape": "2x1",
                         "env": fault(FAULT="crash", FAULT_BYTES=4)}, code=1)
    report = (shrink(workspace, run).folder / "report.md").read_text()
    assert "- `env={}`" in report and "- ``" not in report
