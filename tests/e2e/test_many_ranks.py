"""What changes once a job has more ranks, nodes or chunks than one rank should hear about."""
import pytest

from arrays import expected_arrays, stored_arrays
from harness import read_csv
from injection import fault

pytestmark = pytest.mark.stack_independent


def test_the_series_has_the_first_ranks_and_the_one_that_leaks(workspace):
    env = fault("leak", "MPI_Alltoallw", rank=17, amount=65536)
    run = workspace.run({"kernel": "alltoallw", "shape": "18x18", "ranks": 18, "iterations": 32,
                         "env": env}, code=None, warmup=0)
    assert run.summary[0]["status"] == "leak" and "rank 17" in run.summary[0]["reason"]
    series = read_csv(run.folder / "series.csv")
    assert {int(row["rank"]) for row in series} - {16} == {*range(16), 17}
    assert all(int(row["heap_bytes"]) > 0 for row in series)


def test_each_rank_moves_its_own_part_of_a_large_chunk_index(workspace):
    run = workspace.run([
        {"api": "mpiio", "kernel": ["write", "read"], "shape": "131x131", "chunk": "1x1",
         "filter": "zlib:1", "decomp": "cols", "io": "romio", "sync": False, **block}
        for block in ({}, {"access": "aggregate", "io_ranks": 1})], "--keep", warmup=0, seed=5)
    for row in run.summary:
        assert (row["status"], row["verified"]) == ("ok", "yes"), row["reason"]
        assert stored_arrays(row).tobytes() == expected_arrays(row, 5).tobytes()
