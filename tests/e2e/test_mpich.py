"""The short set for a build against MPICH. No other end-to-end test runs on such a build."""
import json
from pathlib import Path

import pytest
from driver_support import PRELOADS, SMALL, assert_all_ok, assert_complete, leftovers, slurm_cluster
from harness import Run, bench, compile_like_bench, read_csv
from injection import APIS, slow_storage

CASE = {**SMALL, "pml": "default"}


def faulty(fault):
    return {**CASE, "label": fault, "sync": False,
            "env": {"LD_PRELOAD": str(PRELOADS / "faults.so"), "FAULT": fault, "FAULT_RANK": "1"}}


def assert_crash_and_hang(run):
    assert "SIGSEGV in inject_crash" in run.row(label="crash", status="crash")["reason"]
    assert run.row(label="overdue")["status"] == "timeout"


def test_every_api_writes_and_reads_back_under_mpiexec(workspace):
    run = workspace.run({**CASE, "ranks": "max", "decomp": "cols", "kernel": ["write", "read"],
                         "api": APIS}, before=("mpiexec", "-n", "2"))
    assert len(run.rows(ranks=2)) == 10 and run.done.stdout.count("Results are in") == 1
    assert_all_ok(run)
    assert_complete(run)
    assert run.record["versions"]["mpi"].startswith("MPICH 5.")
    assert {(row["io_used"], row["pml_used"]) for row in run.summary} == {("romio", ""), ("", "")}


def test_open_mpis_axes_are_skipped_and_leave_something_to_run(workspace):
    run = workspace.run([{**SMALL, "io": ["ompio", "romio"], "pml": ["ob1", "ucx"]},
                         {**CASE, "mca": {"btl": "self"}}])
    assert [(row["io"], row["pml"]) for row in run.rows(status="ok")] == [
        ("romio", "default"), ("default", "default")]
    assert all(" Open MPI's" in row["reason"] for row in run.rows(status="skipped"))
    assert run.row(io="ompio", pml="ucx")["reason"].startswith("ompio and pml are Open MPI's")


def test_hints_reach_romio(workspace):
    run = workspace.run({**CASE, "decomp": "cols", "hints": [
        {"cb_nodes": 1}, {"cb_nodes": 2, "cb_config_list": "*:*"}, {"cb_nodez": 2}]})
    assert [row["io_ranks_used"] for row in run.summary[:2]] == ["1", "2"]
    assert "did you mean cb_nodes?" in run.summary[2]["warnings"]


def test_an_order_larger_than_a_pipe_arrives(workspace):
    run = workspace.run({**CASE, "ranks": 1, "sync": False, "shape": list(range(1, 401))}, warmup=0)
    assert len(run.rows(status="ok")) == 400


def test_a_crash_and_a_hang_are_results(workspace):
    segments = set(Path("/dev/shm").glob("mpich_shm_*"))
    run = workspace.run([faulty("crash"), faulty("overdue")], code=1)
    assert set(Path("/dev/shm").glob("mpich_shm_*")) <= segments
    assert_crash_and_hang(run)
    assert leftovers(run, workspace.target) == []


@pytest.mark.slurm
def test_under_srun_on_two_nodes(workspace):
    with slurm_cluster() as cluster:
        run = workspace.run([{**CASE, "sync": False}, faulty("crash"), faulty("overdue")], code=1,
                            before=cluster.srun("-N2", "-n2"))
    assert run.row(status="ok")["nodes_used"] == "2"
    assert_crash_and_hang(run)


def test_doctor_finds_no_problem(workspace):
    output = bench("doctor", "--set", f"targets.tmp={workspace.target}").stdout
    assert "io romio" in output and "No problems." in output
    assert "(holes: wrong data)" in output and "stacked-view" not in output


def test_tune_searches_and_advises_nothing_of_open_mpi(workspace):
    output = workspace.folder / "tuned"
    config = workspace.config({**CASE, "decomp": "cols"}, budget="2m", timeout="1m")
    bench("tune", "--config", config, "--output", output)
    assert {row["access"] for row in Run(output / "search").rows(status="ok")} == {
        "collective", "independent", "aggregate"}
    assert "OMPI" not in (output / "settings.sh").read_text()


@pytest.mark.in_memory
def test_explain_tells_a_straggler_from_the_rank_that_waits(workspace):
    run = workspace.run({**CASE, "shape": "512x1024", "sync": False,
                         "env": slow_storage(stream=400000, rank=1)}, warmup=0)
    explained, = json.loads(bench("explain", run.folder, "--json").stdout)["cases"]
    assert explained["findings"][0]["finding"] == "straggler"
    assert explained["findings"][0]["evidence"].startswith("rank 1 on ")
    assert explained["time"]["waiting"] > 0.25 * explained["pass_s"]


def test_a_program_is_recorded_and_replayed(tmp_path):
    program = compile_like_bench("writer.c", tmp_path / "writer")
    bench("record", "--output", "seen", "--", "mpiexec", "-n", "4", program, "mpiio", "pnetcdf",
          cwd=tmp_path)
    bench("--config", "seen/config.yaml", "--output", "replay", "--set", "rounds=1", "--set",
          "repetitions=1", "--set", "warmup=0", cwd=tmp_path)
    replay = Run(tmp_path / "replay")
    assert_all_ok(replay)
    assert len(replay.summary) == 6
    recorded = read_csv(tmp_path / "seen" / "recorded.csv")
    assert ({(row["workload"] + ".yaml", row["bytes"]) for row in replay.summary}
            == {(row["workload"], row["bytes"]) for row in recorded})


def test_a_view_with_large_counts_is_recorded(tmp_path):
    program = compile_like_bench("calls.c", tmp_path / "calls")
    bench("record", "--output", "seen", "--", "mpiexec", "-n", "2", program, "large", cwd=tmp_path)
    assert ("shape: 10x20\n    dtype: float64\n    decomp: cols"
            in (tmp_path / "seen" / "large.yaml").read_text())
    assert "ranks: 2" in (tmp_path / "seen" / "replay.yaml").read_text()


def test_direct_and_stonewall(workspace):
    run = workspace.run([{**CASE, "api": "posix", "direct": True},
                         {**CASE, "api": "hdf5", "records": 10**6, "stonewall": "200ms"}], warmup=0)
    assert_all_ok(run)
    assert run.row(api="hdf5")["verified"] == "yes"
