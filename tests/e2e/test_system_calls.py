"""What reaches the file system, as bench counts it and as strace does."""
import re
from collections import Counter

import pytest
from harness import Workspace
from injection import fault, slow_storage, warnings

COLUMNS = {"shape": "256x64", "dtype": "int32", "decomp": "cols", "sync": False}
TRACED = "read,write,readv,writev,pread64,pwrite64,preadv,pwritev,fcntl,flock"


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """With no warm-up and no verification, nearly all that strace sees is the one sample."""
    workspace = Workspace(tmp_path_factory.mktemp("traced"))
    trace = workspace.folder / "trace"
    run = workspace.run([
        {**COLUMNS, "io": "ompio", "nonblocking": [False, True]},
        {**COLUMNS, "io": "romio", "access": ["collective", "independent"]},
        {**COLUMNS, "api": "posix"},
    ], warmup=0, verify=False, launcher=[
        "mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "{ranks}", "sh", "-c",
        f'exec strace -ff -y -s0 -o {trace}.$OMPI_COMM_WORLD_RANK -e trace={TRACED} "$@"', "sh",
        "{command}"])
    calls = [(path.name.split(".")[1], line) for path in workspace.folder.glob("trace.*")
             for line in path.read_text().splitlines()]
    return run, calls


def test_the_counts_are_those_of_strace(traced):
    run, calls = traced
    for row in run.rows(status="ok"):
        found, ranks = Counter(), set()
        for rank, line in calls:
            if not re.match(rf"\w+\(\d+<[^>]*{row['case']}\.\w+>", line):
                continue
            if line.startswith(("fcntl", "flock")):
                found["locks"] += bool(re.search("SETLK.*F_(RD|WR)LCK|LOCK_(EX|SH)", line))
            else:
                found.update(calls=1, call_bytes=int(line.rpartition("= ")[2]))
                ranks.add(rank)
        found["io_ranks_used"] = len(ranks)
        names = ("calls", "call_bytes", "locks", "io_ranks_used")
        assert {name: int(row[name]) for name in names} == {name: found[name] for name in names}
    assert len(run.rows(status="ok")) == 5
    assert int(run.row(io="romio", access="independent")["locks"]) > 0


@pytest.fixture(scope="module")
def run(in_memory):
    romio = {**COLUMNS, "io": "romio", "kernel": ["write", "read"]}
    workspace = in_memory()
    workload = workspace.folder / "large-last.yaml"
    workload.write_text("arrays: [{shape: 2, variables: 200}, {shape: 32768}]")
    return workspace.run([
        {**romio, "label": "limited", "hints": {"cb_nodes": 2}},
        {**romio, "label": "limited", "hints": {"cb_nodes": 2}, "api": "hdf5", "shape": "512x512",
         "attributes": 20},
        {**romio, "label": "free", "hints": {"cb_nodes": 2, "cb_config_list": "*:*"}},
        {"shape": "64x64", "api": "posix", "label": "late", "sync": False,
         "env": fault("sleep", "pwrite", rank=1, amount=300000)},
        {"api": "posix", "label": "one large", "workload": str(workload),
         "env": slow_storage(stream=800000, sync=700000), "ranks": 1},
        {**COLUMNS, "api": "posix", "shape": "2048x2", "label": "many",
         "env": slow_storage(call=50)},
        {"shape": "64x64", "label": "queued", "io": "ompio", "nonblocking": True},
        {"shape": "64x64", "kernel": "alltoallw", "iterations": 2, "label": "no file"},
    ], repetitions=3)


def test_a_hint_is_held_against_its_effect(run):
    """ROMIO takes one aggregator on each node unless cb_config_list allows more."""
    for row in run.rows(label="limited"):
        assert re.match("cb_nodes is 2.* 1 rank", warnings(row)["aggregators"])
    # The ROMIO of Open MPI 5 keeps to one aggregator in spite of both hints.
    obeys = run.record["versions"]["mpi"].startswith("Open MPI v4")
    for row in run.rows(label="free"):
        assert row["io_ranks_used"] == ("2" if obeys else "1")
        assert ("aggregators" in warnings(row)) != obeys


def test_a_preloaded_library_still_works_and_its_victim_is_named(run):
    row = run.row(label="late")
    assert float(row["time_s"]) >= 0.3 and (row["calls"], row["call_bytes"]) == ("2", "16384")
    assert (row["slowest_rank"], [row["slowest_host"]]) == ("1", list(run.record["hosts"]))


def test_a_large_call_among_many_small_ones_is_timed_once(run):
    row = run.row(label="one large")
    # The large call takes 0.1 s, and the sync, which is no part of it, 0.7 s.
    assert 0.1 <= float(row["call_s"]) < 0.7


def test_the_time_in_many_small_calls_is_a_part_of_the_pass(run):
    samples = [row for row in run.samples if row["case"] == run.row(label="many")["case"]]
    assert len(samples) == 3
    # Only some of the calls are timed, but each of a rank's 2,048 sleeps for 50 microseconds.
    assert all(0.1 <= float(row["call_s"]) <= float(row["total_s"]) for row in samples), samples


def test_what_is_not_seen_is_empty(run):
    assert (run.row(label="queued")["calls"], run.row(label="queued")["call_s"]) == ("2", "")
    row = run.row(label="no file")
    assert row["calls"] == row["call_bytes"] == row["locks"] == row["io_ranks_used"] == ""
