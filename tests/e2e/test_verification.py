"""Every kernel's check reaches the last of its data."""
import pytest

from injection import fault, storage

pytestmark = pytest.mark.stack_independent


def test_the_last_byte_of_a_large_file_is_checked_and_none_may_follow_it(workspace):
    """The file is checked in several tiles, and the copy in two slices."""
    size = 17 << 20
    large = {"shape": size, "dtype": "int8", "ranks": 1,
             "env": storage(stray_in=size, stray_at=size - 1)}
    run = workspace.run([
        {**large, "api": "posix", "sync": False},
        {**large, "kernel": "copy", "from_target": "tmp"},
        {"shape": 1000, "dtype": "int8", "ranks": 1, "api": "posix",
         "env": storage(stray_in=1000, stray_at=1000)}], warmup=0, code=1)
    for kernel in "write", "copy":
        assert f"[{size - 1}]" in run.row(kernel=kernel, shape=size, status="corrupt")["reason"]
    assert "1001" in run.row(shape=1000, status="corrupt")["reason"]


def test_a_later_piece_and_an_earlier_record_of_a_read_are_checked(workspace):
    """The third call is the last piece, or the check's own read of the first record. The second
    record has left the same values in its buffer."""
    def third_is_lost(size):
        return {"kernel": "read", "shape": "8x8", "access": "independent", "ranks": 1,
                "env": fault("drop", "MPI_File_read_at", bytes=size, from_call=3, until_call=3)}

    run = workspace.run([{**third_is_lost(32), "piece": "*x1", "pieces": 3},
                         {**third_is_lost(256), "records": 2, "pattern": "zeros"}],
                        warmup=0, code=1)
    assert [(row["status"], row["failed_phase"]) for row in run.summary] == [
        ("corrupt", "verify")] * 2


def test_a_hazard_finds_a_short_file_and_a_wrong_field(workspace):
    """The coordinates hazard gets as far as its values only on one rank."""
    run = workspace.run([
        {"kernel": "hazard", "hazard": "colon", "env": fault("drop", rank=1)},
        {"kernel": "hazard", "hazard": "coordinates", "ranks": 1,
         "env": fault("flip", bytes=64, from_call=3)}], warmup=0, code=1)
    assert [row["status"] for row in run.summary] == ["corrupt"] * 2
