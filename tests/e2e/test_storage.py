"""What happens to a data file from outside is not blamed on the library."""
import pytest

from injection import storage, warnings

pytestmark = pytest.mark.stack_independent


def test_a_deleted_file_is_an_error_that_says_so(workspace):
    """A write syncs its file, and a cold read does so when it evicts it."""
    run = workspace.run([
        {"shape": "8x8", "api": ["hdf5", "posix"], "env": storage(delete_in="fsync")},
        {"shape": "8x8", "api": ["mpiio", "netcdf"], "kernel": "read",
         "env": storage(delete_in="fdatasync")}], code=None)
    assert [row["status"] for row in run.summary] == ["error"] * 4
    assert all("was deleted during the run" in row["reason"] for row in run.summary)


def test_want_of_memory_for_the_check_is_not_a_corrupt_file(workspace):
    run = workspace.run({"shape": "100x100", "api": "posix", "ranks": 1,
                         "env": storage(refuse=40000)}, code=1)
    assert run.row(status="error")["reason"].startswith("cannot allocate 39.1 KiB (verify phase")


def test_a_cold_read_warns_of_a_cache_that_cannot_be_emptied(workspace):
    caches = {"0x47504653": "GPFS keeps data in its pagepool", "0x2FC12FC1": "ZFS keeps data in"}
    run = workspace.run([{"shape": "8x8", "kernel": "read", "ranks": 1, "label": magic,
                          "env": storage(magic=magic)} for magic in caches])
    for magic, text in caches.items():
        assert text in warnings(run.row(label=magic))["cached"]
