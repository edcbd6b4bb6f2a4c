"""What changes once a job has more ranks, nodes or chunks than one rank should hear about."""
import re

import pytest
import yaml

from arrays import expected_arrays, stored_arrays
from driver_support import PRELOADS, slurm_cluster
from harness import read_csv
from injection import fault, log_of, warnings
from maps import write_text_map

pytestmark = pytest.mark.stack_independent


def test_the_series_has_the_first_ranks_and_the_one_that_leaks(workspace):
    env = fault("leak", "MPI_Alltoallw", rank=17, amount=65536)
    run = workspace.run({"kernel": "alltoallw", "shape": "18x18", "ranks": 18, "iterations": 32,
                         "env": env}, code=None, warmup=0)
    assert run.summary[0]["status"] == "leak" and "rank 17" in run.summary[0]["reason"]
    series = read_csv(run.folder / "series.csv")
    assert {int(row["rank"]) for row in series} - {16} == {*range(16), 17}
    assert all(int(row["heap_bytes"]) > 0 for row in series)


@pytest.mark.in_memory
def test_ranks_that_hang_alike_leave_one_backtrace_for_their_node(workspace):
    run = workspace.run({"api": "posix", "shape": 14, "ranks": 14, "sync": False,
                         "env": fault("hang", "pwrite", rank=13)}, code=None, timeout=3)
    [row] = run.summary
    assert row["status"] == "timeout"
    told = {int(rank) for rank in re.findall(r"^rank (\d+) frame", log_of(run, row), re.M)}
    assert told and len(told & set(range(8, 13))) <= 2


def test_each_rank_moves_its_own_part_of_a_large_chunk_index(workspace):
    run = workspace.run([
        {"api": "mpiio", "kernel": ["write", "read"], "shape": "131x131", "chunk": "1x1",
         "filter": "zlib:1", "decomp": "cols", "io": "romio", "sync": False, **block}
        for block in ({}, {"access": "aggregate", "io_ranks": 1})], "--keep", warmup=0, seed=5)
    for row in run.summary:
        assert (row["status"], row["verified"]) == ("ok", "yes"), row["reason"]
        assert stored_arrays(row).tobytes() == expected_arrays(row, 5).tobytes()


@pytest.fixture(scope="module")
def two_nodes():
    with slurm_cluster() as cluster:
        yield cluster.salloc("-N2", "--ntasks-per-node=2")


@pytest.mark.slurm
def test_a_workload_over_two_nodes_in_shared_and_local_folders(two_nodes, workspace):
    write_text_map(workspace.folder / "map.txt", [3, 4], [[7, 0], [1, 9, 2], [], [4, 11]])
    path = workspace.folder / "mixed.yaml"
    path.write_text(yaml.safe_dump({"records": 2, "arrays": [
        {"decomp": "map:map.txt", "shape": "3x4", "variables": 2}, {"shape": "9x7"},
        {"shape": "5x37", "decomp": "scattered:2"}, {"shape": 1, "decomp": "root"}]}))
    # ompio's data sieving would write stale bytes into the map's holes.
    run = workspace.run(
        {"workload": str(path), "ranks": 3, "nodes": 2, "kernel": ["write", "read"], "sync": False,
         "api": ["mpiio", "netcdf", "pnetcdf"], "access": ["collective", "aggregate"],
         "io_ranks": "per-node", "mca": {"fbtl_posix_write_datasieving": 0}},
        before=two_nodes, targets={"local": "/dev/shm", "shared": str(workspace.target)}, warmup=0)
    assert len(run.rows(status="ok", verified="yes", files_used="per-node")) == 12
    assert len(run.rows(status="ok", verified="yes", files_used="shared")) == 12
    assert {row["bytes"] for row in run.summary} == {str(2 * 4 * (2 * 7 + 63 + 185 + 1))}


@pytest.mark.slurm
def test_the_cached_parts_of_a_shared_file_add_up_over_the_nodes(two_nodes, workspace):
    env = {"LD_PRELOAD": str(PRELOADS / "storage.so"), "STORAGE_CACHED": "8"}
    run = workspace.run({"kernel": "read", "api": "posix", "shape": "100x1024", "nodes": 2,
                         "env": env}, before=two_nodes, warmup=0)
    assert "16% of the file stayed in memory" in warnings(run.summary[0])["cached"]
